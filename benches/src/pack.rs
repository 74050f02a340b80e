//! pack and unpack through the C ABI, of a matrix whose power-of-two stride is the hardest for caches.

use crate::buffer::Buffer;
use crate::{Case, Workload, Yardstick, cpu_data};
use std::hint::black_box;
use tilewright_ffi::{iree_uk_pack, iree_uk_unpack};
use tilewright_spec::{MatmulType, Operand, choice, flags};
use tilewright_testkit::{Data, Rng, Values, oracle};
use tilewright_ukernels::Cpu;

const SIDE: usize = 1024;

/// For each element type, the tiles that the query gives operands of that type.
pub fn cases(cpu: Cpu) -> impl Iterator<Item = Case> {
    use MatmulType::*;
    let types = [F32F32F32, F16F16F16, Bf16Bf16Bf16, S8S8S32].into_iter();
    let tiles = types.flat_map(move |ty| {
        let tile = choice::query(cpu.target(), ty);
        [Operand::Lhs, Operand::Result]
            .map(|operand| (ty.elements()[operand as usize], tile.of(operand)))
    });
    let (inner, outer) = (flags::TRANSPOSE_INNER, flags::TRANSPOSE_OUTER);
    let transposes = [("plain", 0), ("inner", inner), ("outer", outer), ("both", inner | outer)];
    tiles.flat_map(move |(element, tile)| {
        ["pack", "unpack"].into_iter().flat_map(move |name| {
            transposes.map(|(which, transpose)| Case {
                name: format!("{name}_{element}_{}x{} {which} {SIDE}x{SIDE}", tile[0], tile[1]),
                yardstick: Yardstick::Memcpy(element.bytes(SIDE * SIDE)),
                prepare: Box::new(move || {
                    let flags = flags::PACK_TYPE.encode(element).unwrap_or_default() | transpose;
                    let data =
                        Data::random(&mut Rng::with_seed(1), element, SIDE * SIDE, Values::Any);
                    workload(cpu, name == "pack", data, tile, flags)
                }),
            })
        })
    })
}

/// `stored` is a tile's shape as the packed side holds it.
fn workload(
    cpu: Cpu,
    packs: bool,
    flat: Data,
    stored: [usize; 2],
    flags: u32,
) -> Result<Workload, String> {
    let [inner, outer] =
        [flags::TRANSPOSE_INNER, flags::TRANSPOSE_OUTER].map(|bit| flags & bit != 0);
    let swap_if = |swap, [a, b]: [usize; 2]| if swap { [b, a] } else { [a, b] };
    let tile = swap_if(inner, stored);
    let tiles = tile.map(|side| SIDE.div_ceil(side));
    let counts = swap_if(outer, tiles);
    let strides = [counts[1] * tile[0] * tile[1], tile[0] * tile[1]];
    let [down, across] = swap_if(outer, strides);
    let layout = oracle::Packing {
        size: [SIDE; 2],
        tiles,
        tile,
        transpose_inner: inner,
        flat: [0, SIDE, 1],
        packed: [0, down, across],
    };
    let mut packed =
        Data { element: flat.element, bytes: vec![0; flat.element.bytes(counts[0] * strides[0])] };
    layout.pack(&flat, &mut packed, 0);

    let (from, expected) = if packs { (&flat, &packed) } else { (&packed, &flat) };
    let mut buffers = [Buffer::new(&from.bytes), Buffer::new(&vec![1; expected.bytes.len()])];
    let [[s0, s1], [c0, c1], [t0, t1]] =
        [strides, counts, stored].map(|pair| pair.map(usize::cast_signed));
    let (side, cpu_data) = (SIDE as isize, cpu_data(cpu));
    let run = move |[from, to]: &mut [Buffer; 2]| {
        let (from, to, cpu_data) = (from.pointer().cast(), to.pointer().cast(), cpu_data.as_ptr());
        // SAFETY: the buffers hold both sides, and the CPU has these features.
        let _ = unsafe {
            if packs {
                iree_uk_pack(
                    from, 0, side, 1, to, 0, s0, s1, side, side, c0, c1, t0, t1, 0, flags, cpu_data,
                )
            } else {
                iree_uk_unpack(
                    from, 0, s0, s1, to, 0, side, 1, c0, c1, t0, t1, side, side, flags, cpu_data,
                )
            }
        };
    };

    run(&mut buffers);
    if *buffers[1].bytes() != expected.bytes {
        return Err("the result is wrong".into());
    }
    Ok(Workload { amount: flat.bytes.len() as f64, run: Box::new(move || run(&mut buffers)) })
}

pub fn memcpy(bytes: usize) -> Workload {
    let [mut from, mut to] = [(); 2].map(|()| Buffer::new(&vec![1; bytes]));
    Workload {
        amount: bytes as f64,
        run: Box::new(move || black_box(to.bytes()).copy_from_slice(from.bytes())),
    }
}
