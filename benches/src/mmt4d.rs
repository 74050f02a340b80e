//! mmt4d through the C ABI: a call for each tile, as IREE's compiler makes them, or one for all.

use crate::buffer::Buffer;
use crate::{Case, Workload, Yardstick, cpu_data};
use std::hint::black_box;
use tilewright_ffi::iree_uk_mmt4d;
use tilewright_spec::catalog::{self, Family};
use tilewright_spec::{Features, MatmulType, Operand, Rounding, Tile, flags};
use tilewright_testkit::oracle::{Mmt4d, Panels, Summation};
use tilewright_testkit::{Data, Rng, Values};
use tilewright_ukernels::{Cpu, Kernel, Mmt4d as Sizes, Panels as View};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Calls {
    PerTile,
    Whole,
}

pub fn cases(cpu: Cpu) -> impl Iterator<Item = Case> {
    catalog::tiles().filter(move |member| member.tier.runs_on(cpu.target())).flat_map(
        move |member| {
            // A narrow tile is only ever used for that many rows.
            let widest = catalog::families(cpu.target().arch).contains(&member);
            let m = if widest { 256 } else { member.tile.m0 };
            let mut shapes = vec![(Calls::PerTile, [m, 256, 256]), (Calls::Whole, [m, 256, 256])];
            if widest && member.ty == MatmulType::F32F32F32 {
                shapes.extend([(Calls::PerTile, [256, 256, 32]), (Calls::Whole, [2048; 3])]);
            }
            shapes.into_iter().map(move |(calls, size @ [m, n, k])| Case {
                name: format!(
                    "{member} {} {m}x{n}x{k}",
                    if calls == Calls::Whole { "whole" } else { "tile" }
                ),
                yardstick: Yardstick::Peak,
                prepare: Box::new(move || {
                    workload(cpu.restrict(member.tier.features), member, calls, size)
                }),
            })
        },
    )
}

fn workload(cpu: Cpu, member: Family, calls: Calls, size: [usize; 3]) -> Result<Workload, String> {
    let (tile @ Tile { m0, n0, k0 }, mut rng) = (member.tile_on(cpu.target()), Rng::with_seed(1));
    let [m, n, k] = [size[0].div_ceil(m0), size[1].div_ceil(n0), size[2].div_ceil(k0)];
    let operands = Operand::ALL.map(|operand| {
        let (panels, tiles) = [(m, k), (n, k), (m, n)][operand as usize];
        let stride = tiles * tile.of(operand).iter().product::<usize>();
        let data = Data::random(
            &mut rng,
            member.ty.elements()[operand as usize],
            panels * stride,
            Values::Exact,
        );
        Panels { data, offset: 0, stride }
    });
    let case = Mmt4d { tile, size: [m, n, k], accumulate: false, operands };
    let mut buffers = case.operands.each_ref().map(|operand| Buffer::new(&operand.data.bytes));
    let [lhs_stride, rhs_stride, out_stride] =
        case.operands.each_ref().map(|operand| operand.stride as isize);
    let skip = if member.rounding == Rounding::EachStep {
        0
    } else {
        flags::MMT4D_SKIP_INTERMEDIATE_ROUNDINGS
    };
    let (flags, cpu_data) =
        (flags::MMT4D_TYPE.encode(member.ty).unwrap_or_default() | skip, cpu_data(cpu));

    // IREE's ABI cannot grant a feature that it has no bit for, so such a kernel is called from Rust.
    let beyond_abi =
        Kernel::of(cpu, &member).filter(|_| Features::from_cpu_data(cpu_data[0]) != cpu.features());
    let (each, count) = if calls == Calls::Whole { ([m, n], [1, 1]) } else { ([1, 1], [m, n]) };

    let run = move |buffers: &mut [Buffer; 3]| {
        let [lhs, rhs, out] = buffers.each_mut().map(Buffer::pointer);
        // A pointer that the compiler cannot see through makes this a real call.
        let mmt4d = black_box(
            iree_uk_mmt4d
                as unsafe extern "C" fn(_, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _) -> _,
        );
        for i in 0..count[0] as isize {
            for j in 0..count[1] as isize {
                let a =
                    View { data: lhs.cast_const(), offset: i * lhs_stride, strides: [lhs_stride] };
                let b =
                    View { data: rhs.cast_const(), offset: j * rhs_stride, strides: [rhs_stride] };
                let c = View {
                    data: out,
                    offset: i * out_stride + j * (m0 * n0) as isize,
                    strides: [out_stride],
                };
                // SAFETY: the buffers hold these panels, and the CPU has these features.
                #[rustfmt::skip]
                unsafe {
                    if let Some(kernel) = &beyond_abi {
                        let op = Sizes { m: each[0], n: each[1], k, accumulate: false };
                        let _ = kernel.run_unchecked(op, a, b, c);
                    } else {
                        let _ = mmt4d(
                            a.data.cast(), a.offset, a.strides[0],
                            b.data.cast(), b.offset, b.strides[0],
                            c.data.cast(), c.offset, c.strides[0],
                            each[0] as isize, each[1] as isize, k as isize,
                            m0 as i32, n0 as i32, k0 as i32, flags, cpu_data.as_ptr(),
                        );
                    }
                };
            }
        }
    };

    run(&mut buffers);
    let found = Data { element: member.ty.out(), bytes: buffers[2].bytes().to_vec() };
    for (row, column) in (0..256).map(|_| (rng.usize(..m * m0), rng.usize(..n * n0))) {
        if found.get(case.place(row, column)) != case.element(Summation::Fused, row, column) {
            return Err(format!("the result is wrong at row {row}, column {column}"));
        }
    }
    Ok(Workload {
        amount: 2.0 * (m * m0 * n * n0) as f64 * (k * k0) as f64,
        run: Box::new(move || run(&mut buffers)),
    })
}
