//! pack and unpack against the oracle.

use crate::with_guards;
use tilewright_spec::Element;
use tilewright_spec::catalog::Transposer;
use tilewright_testkit::{Data, Edge, Rng, Values, oracle};
use tilewright_ukernels::{Cpu, Packing, Strided};

/// Layouts that reach one pair of kernels: straight, and through the buffer.
pub fn interleaves(cpu: Cpu, Transposer { tier, rows, unit }: Transposer) {
    let (cpu, mut rng) = (cpu.restrict(tier.features), Rng::with_seed(3));
    let vector = tier.isa.vector_bytes(cpu.target());
    for (columns, transpose_outer) in
        [(vector, false), (2 * vector + unit, false), (vector + 3 * unit, true)]
    {
        let (size, tile) = ([9 * rows, columns], [rows, unit]);
        let packing = Packing {
            element: Element::S8,
            size,
            tiles: [9, columns / unit],
            tile,
            transpose_inner: false,
            transpose_outer,
        };
        let stride = columns + rng.usize(..5);
        check(cpu, &mut rng, packing, [stride, 1], unit);
    }
}

pub fn any_layout(cpu: Cpu) {
    let mut rng = Rng::with_seed(4);
    let elements = [Element::F32, Element::Bf16, Element::S8, Element::S4, Element::F64];
    for (case, element) in elements.into_iter().cycle().take(700).enumerate() {
        let tile = [(); 2].map(|()| [1, 1, 2, 2, 3, 4, 7, 8, 8, 16, 20][rng.usize(..11)]);
        // A few cases are too wide for the buffer to hold at once.
        let size = if case % 101 == 0 {
            [40, 1100]
        } else {
            [(); 2].map(|()| rng.usize(..40) * (1 + case / elements.len() % 2))
        };
        let tiles = [0, 1].map(|i| size[i].div_ceil(tile[i]) + rng.usize(..5) / 4);
        let gap = rng.usize(..3);
        let strides = match rng.usize(..5) {
            0 => [1, size[0] + gap],
            1 => [3 * size[1] + gap, 3],
            _ => [size[1] + gap, 1],
        };
        let packing = Packing {
            element,
            size,
            tiles,
            tile,
            transpose_inner: rng.bool(),
            transpose_outer: rng.bool(),
        };
        check(cpu, &mut rng, packing, strides, 1);
    }
}

/// Packs and unpacks random data, and checks every byte of both buffers. Offsets, and gaps on the
/// packed side, are multiples of `grain`.
fn check(cpu: Cpu, rng: &mut Rng, packing: Packing, strides: [usize; 2], grain: usize) {
    let Packing { element, size, tiles, tile, transpose_inner, transpose_outer } = packing;
    let (tile_len, major) = (tile[0] * tile[1], usize::from(transpose_outer));
    let mut gap = || if rng.bool() { 0 } else { grain * rng.usize(..5) };
    let mut packed = [gap(), tile_len, tile_len];
    packed[1 + major] = tiles[1 - major] * tile_len + gap();
    let layout = oracle::Packing {
        size,
        tiles,
        tile,
        transpose_inner,
        flat: [gap(), strides[0], strides[1]],
        packed,
    };

    let end = |[offset, down, across]: [usize; 3], [rows, columns]: [usize; 2], len| match rows
        * columns
    {
        0 => offset,
        _ => offset + (rows - 1) * down + (columns - 1) * across + len,
    };
    let flat = Data::random(rng, element, end(layout.flat, size, 1), Values::Any);
    let packed = Data::random(rng, element, end(layout.packed, tiles, tile_len), Values::Any);
    let (padding, mut as_packed, mut as_unpacked) = (rng.u64(..), packed.clone(), flat.clone());
    layout.pack(&flat, &mut as_packed, padding);
    layout.unpack(&packed, &mut as_unpacked);

    fn side<B>(data: B, [offset, strides @ ..]: [usize; 3], major: usize) -> Strided<B> {
        Strided {
            data,
            offset: offset as isize,
            strides: [major, 1 - major].map(|i| strides[i] as isize),
        }
    }
    with_guards(|[from_room, to_room, _]| {
        for edge in [Edge::Start, Edge::End] {
            let (from, to) =
                (from_room.place(&flat.bytes, edge), to_room.place(&packed.bytes, edge));
            packing
                .pack(cpu, side(from, layout.flat, 0), side(to, layout.packed, major), padding)
                .unwrap();
            assert!(*to == as_packed.bytes, "pack of {element}, {layout:?}");

            let (from, to) =
                (from_room.place(&packed.bytes, edge), to_room.place(&flat.bytes, edge));
            packing
                .unpack(cpu, side(from, layout.packed, major), side(to, layout.flat, 0))
                .unwrap();
            assert!(*to == as_unpacked.bytes, "unpack of {element}, {layout:?}");
        }
    });
}
