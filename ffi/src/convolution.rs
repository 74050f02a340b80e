//! `iree_uk_conv_nchwc` and its relatives.

use crate::{Status, cpu, operation};
use core::ffi::c_void;
use tilewright_spec::flags;
use tilewright_ukernels::{Convolution, Cpu, Image};

operation! {
    /// Convolves images whose channels lie in blocks.
    iree_uk_conv_nchwc, iree_uk_conv_nchwc_p, ConvolutionParams {
        input_buffer: *const c_void, input_offset: isize,
        input_stride_n: isize, input_stride_ic_outer: isize, input_stride_h: isize,
        filter_buffer: *const c_void, filter_offset: isize,
        filter_stride_oc_outer: isize, filter_stride_ic_outer: isize, filter_stride_fh: isize,
        output_buffer: *mut c_void, output_offset: isize,
        output_stride_n: isize, output_stride_oc_outer: isize, output_stride_oh: isize,
        n: isize, oc_outer: isize, oh: isize, ow: isize, ic_outer: isize, fh: isize, fw: isize,
        k0: i32, c0: i32, stride_h: i32, stride_w: i32,
        flags: u32, [ow_count] cpu_data: *const u64,
    }
}

impl ConvolutionParams {
    #[inline(never)]
    unsafe fn run(&self) -> Result<(), Status> {
        // SAFETY: the caller vouches for `cpu_data`.
        let cpu = unsafe { checked(self.flags, self.cpu_data) }?;
        let sizes = [self.n, self.oc_outer, self.oh, self.ow, self.ic_outer, self.fh, self.fw];
        let [batch, outputs, oh, ow, inputs, fh, fw] = sizes.map(isize::cast_unsigned);
        let [k0, c0, down, across] =
            [self.k0, self.c0, self.stride_h, self.stride_w].map(|it| it as usize);
        let (size, window, steps) = ([oh, ow], [fh, fw], [down, across]);
        let accumulate = self.flags & flags::CONV_NCHWC_ACCUMULATE != 0;
        let op = Convolution { batch, outputs, size, inputs, window, k0, c0, steps, accumulate };

        let image = |data: *const c_void, offset, strides| Image {
            data: data.cast_mut().cast(),
            offset,
            strides,
        };
        let operands = [
            image(
                self.input_buffer,
                self.input_offset,
                [self.input_stride_n, self.input_stride_ic_outer, self.input_stride_h],
            ),
            image(
                self.filter_buffer,
                self.filter_offset,
                [self.filter_stride_oc_outer, self.filter_stride_ic_outer, self.filter_stride_fh],
            ),
            image(
                self.output_buffer,
                self.output_offset,
                [self.output_stride_n, self.output_stride_oc_outer, self.output_stride_oh],
            ),
        ];
        let (reads, writes) = (!sizes.contains(&0), !sizes[..4].contains(&0));
        for (operand, is_used) in operands.iter().zip([reads, reads, writes]) {
            Status::NULL_POINTER.unless(!is_used || !operand.data.is_null())?;
        }
        // SAFETY: no buffer that will be touched is null, so the caller vouches for its elements.
        Ok(unsafe { op.run(cpu, operands) }?)
    }
}

/// Says whether a convolution would run a generated kernel. Invalid arguments give 0.
///
/// # Safety
/// `cpu_data` must be null, or point to features that this CPU has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iree_uk_conv_nchwc_info(
    k0: i32,
    c0: i32,
    flags: u32,
    cpu_data: *const u64,
) -> u32 {
    // SAFETY: the caller vouches for `cpu_data`.
    info(k0, c0, unsafe { checked(flags, cpu_data) })
}

/// [`iree_uk_conv_nchwc_info`], with its arguments in a struct whose other fields may be uninitialized.
///
/// # Safety
/// `params` must be null, or point to arguments that are safe for the flat form.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iree_uk_conv_nchwc_info_p(params: *const ConvolutionParams) -> u32 {
    if params.is_null() {
        return 0;
    }
    // SAFETY: the pointer is not null, so the caller vouches for the fields that are read.
    unsafe { info((*params).k0, (*params).c0, checked((*params).flags, (*params).cpu_data)) }
}

fn info(k0: i32, c0: i32, cpu: Result<Cpu, Status>) -> u32 {
    let kernels =
        cpu.ok().and_then(|cpu| Convolution::kernels(cpu, [k0, c0].map(|it| it as usize)).ok()?);
    kernels.map_or(0, |_| flags::CONV_NCHWC_INFO_HAVE_ARCHITECTURE_SPECIFIC_TILE_FUNCTION)
}

/// The CPU, if the flags are valid.
unsafe fn checked(bits: u32, cpu_data: *const u64) -> Result<Cpu, Status> {
    let options =
        flags::CONV_NCHWC_ACCUMULATE | flags::CONV_NCHWC_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION;
    Status::INVALID_FLAGS.unless(bits & !options == flags::CONV_NCHWC_TYPE_F32F32F32)?;
    // SAFETY: the caller vouches for `cpu_data`.
    unsafe { cpu::granted(cpu_data) }
}
