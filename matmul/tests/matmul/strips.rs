//! Problems that reach each kernel of a strip, and the paths that small random ones do not.

use crate::TINY;
use crate::case::{Case, room_bytes};
use tilewright_matmul::{Caches, Plan, Strides};
use tilewright_spec::MatmulType;
use tilewright_spec::catalog::{Family, Rhs, Variant};
use tilewright_testkit::Rng;
use tilewright_ukernels::Cpu;
use tilewright_ukernels::strips::Strips;

/// Runs one member of the family at `place` in the catalog, and counts that each of its kernels ran.
pub fn every_variant(cpu: Cpu, place: usize, member: Family) {
    let (strips, rows, mut rng) =
        (Strips::of(cpu, place).unwrap(), member.tile.m0, Rng::with_seed(1));
    let runs =
        || Vec::from_iter(member.variants().map(|variant| (variant, strips.runs(rows, variant))));
    let (n0, before) = (strips.tile().n0, runs());
    let mut check = |[m, n, k]: [usize; 3], prepacked, accumulate, caches| {
        let small_weights = member.saturates();
        let case = Case {
            prepacked,
            accumulate,
            small_weights,
            ..Case::row_major(member.ty, [1, m, n, k])
        };
        // Columns have whole steps, and some more than are read at once.
        let columns =
            Case { prepacked: false, ..Case::row_major(member.ty, [1, m, n, k * member.tile.k0]) };
        let case = match member.rhs() {
            Rhs::Panels => case,
            Rhs::Turned => Case { accumulate, ..columns }.with_columns(),
            Rhs::Split => Case { accumulate, ..columns }.with_columns().fast(),
        };
        case.check(cpu, caches, 1, &mut rng);
    };

    // These widths take the widest block, one panel, and each kind of edge.
    let edges = [(0, 0), (0, 19), (1, 8), (n0 / 2, 1), (n0 / 2 + 1, 3), (n0 - 1, 11)];
    for (round, (edge, k)) in edges.into_iter().enumerate() {
        for prepacked in [false, true] {
            check(
                [rows, (member.block.panels + 1) * n0 + edge, k],
                prepacked,
                (round % 2 == 0) == prepacked,
                Caches::COMMON,
            );
        }
    }
    for (variant, accumulate) in member.variants().flat_map(|it| [(it, false), (it, true)]) {
        let size = match variant {
            // Only a long row is swept.
            Variant::Sweep => {
                [1, 1024 + n0 + 2, Variant::SWEPT_STEPS + if accumulate { 0 } else { 17 }]
            }
            // A panel is packed on the way only if several strips follow, and the RHS does not fit in L1.
            Variant::Packing => [3 * rows + 1, 2 * n0 + 1, 150],
            Variant::One | Variant::Wide | Variant::Half | Variant::Masked => continue,
        };
        check(size, false, accumulate, TINY);
    }
    for ((variant, after), (_, before)) in runs().into_iter().zip(before) {
        assert!(after > before, "its {variant:?} kernel never ran");
    }
}

/// The main path of large products: several parts each way, and a copy of an LHS that could be read
/// where it lies.
pub fn tall_and_wide(cpu: Cpu) {
    let case = Case::row_major(MatmulType::F32F32F32, [1, 257, 290, 65]);
    let n0 = tilewright_matmul::PackedLayout::new(cpu.target(), case.ty, 1, 1).unwrap().tile()[0];
    let copied = room_bytes(&Plan::new(cpu, TINY, &case.problem(), 1).unwrap()).lhs;
    // Six of the widest blocks do not fit in so few columns.
    assert!(copied > 0 || n0 > 16);
    Case { epilogue: [true; 3], ..case }.check(cpu, TINY, 1, &mut Rng::with_seed(8));
}

/// Batches of products so small that kernels loop over them, in every dense layout.
pub fn tiny_batches(cpu: Cpu, ty: MatmulType) {
    let mut rng = Rng::with_seed(9);
    for round in 0..16 {
        let size @ [_, m, n, k] =
            [[37, 8, 8, 8], [21, 3, 3, 2], [9, 1, 16, 4], [5, 7, 1, 6]][round % 4];
        let mut case = Case::random(&mut rng, ty, size);
        case.strides = [[m, k], [k, n], [m, n]].map(|[rows, columns]| {
            let (row, column) = if rng.usize(..3) == 0 { (1, rows) } else { (columns, 1) };
            Strides { batch: rows * columns, row, column }
        });
        Case { prepacked: false, ..case }.check(cpu, TINY, 1, &mut rng);
    }
}

/// Rows that the sink takes eight at a time, and some that are left.
pub fn short_rows(cpu: Cpu) {
    let mut rng = Rng::with_seed(10);
    for (ty, n) in [MatmulType::F32F32F32, MatmulType::F16F16F16]
        .into_iter()
        .flat_map(|ty| [1, 4, 7, 13].map(|n| (ty, n)))
    {
        let case =
            Case { epilogue: [true; 3], accumulate: n > 4, ..Case::row_major(ty, [1, 77, n, 3]) };
        case.check(cpu, Caches::COMMON, 1, &mut rng);
    }
}
