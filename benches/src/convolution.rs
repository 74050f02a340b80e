//! A convolution through the C ABI: the 3×3 layer of 64 channels at 56×56 that a ResNet starts with.

use crate::buffer::Buffer;
use crate::{Case, Workload, Yardstick, cpu_data};
use tilewright_ffi::iree_uk_conv_nchwc;
use tilewright_spec::flags::CONV_NCHWC_TYPE_F32F32F32 as F32;
use tilewright_testkit::oracle::Summation;
use tilewright_testkit::{Convolution, Rng};
use tilewright_ukernels::Cpu;

/// IREE's block of channels.
const BLOCK: usize = 16;

pub fn case(cpu: Cpu) -> Case {
    let name = format!("conv_nchwc_{BLOCK}x{BLOCK} 3x3 64x56x56");
    Case { name, yardstick: Yardstick::Peak, prepare: Box::new(move || workload(cpu)) }
}

fn workload(cpu: Cpu) -> Result<Workload, String> {
    let filter = [4, 4, 3, 3, BLOCK, BLOCK];
    let case = Convolution::random(&mut Rng::with_seed(1), filter, [1, 56, 56], [1, 1], 0);
    let mut buffers = case.operands.each_ref().map(|it| Buffer::new(&it.bytes));
    let ([i, f, o], cpu_data) = (case.strides.map(|it| it.map(usize::cast_signed)), cpu_data(cpu));
    let run = move |[input, filter, out]: &mut [Buffer; 3]| {
        let [input, filter, out] = [input, filter, out].map(|it| it.pointer().cast());
        // SAFETY: the buffers hold these shapes, and the CPU has these features.
        #[rustfmt::skip]
        let _ = unsafe {
            iree_uk_conv_nchwc(
                input, 0, i[0], i[1], i[2], filter, 0, f[0], f[1], f[2], out, 0, o[0], o[1], o[2],
                1, 4, 56, 56, 4, 3, 3, BLOCK as i32, BLOCK as i32, 1, 1, F32, cpu_data.as_ptr(),
            )
        };
    };

    run(&mut buffers);
    let mut summations = [Summation::Fused, Summation::Unfused].into_iter();
    if !summations.any(|it| *buffers[2].bytes() == case.expected(it, false).bytes) {
        return Err("the result is wrong".into());
    }
    let amount = 2 * 56 * 56 * filter.iter().product::<usize>();
    Ok(Workload { amount: amount as f64, run: Box::new(move || run(&mut buffers)) })
}
