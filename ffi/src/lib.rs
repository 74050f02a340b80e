//! The C interface of tilewright, which `include/tilewright.h` documents.
//!
//! Its Rust API is for our benchmarks and tests, and is not stable. `cargo xtask dist` builds it with
//! `--cfg sealed`, which adds the little runtime that lets it stand alone as `libtilewright.a`.
#![no_std]

mod convolution;
mod cpu;
mod dispatch;
mod matmul;
mod mmt4d;
mod pack;
mod query;
#[cfg(any(sealed, test))]
mod runtime;
mod status;

pub use convolution::{
    ConvolutionParams, iree_uk_conv_nchwc, iree_uk_conv_nchwc_info, iree_uk_conv_nchwc_info_p,
    iree_uk_conv_nchwc_p,
};
pub use cpu::{CPU_DATA_WORDS, tw_cpu_detect};
pub use dispatch::{Operation, tw_iree_dispatch};
pub use matmul::{
    Input, MatmulCpu, MatmulEpilogue, MatmulExtras, MatmulMatrix, MatmulOperands, MatmulPlan,
    MatmulProblem, Output, Quantization, Strides, tw_apply, tw_matmul_cpu_detect, tw_matmul_pack,
    tw_matmul_pack_gguf, tw_matmul_pack_nbits, tw_matmul_packed_bytes, tw_matmul_plan,
    tw_matmul_plan_with, tw_matmul_quantize, tw_matmul_quantized_bytes, tw_matmul_repack,
    tw_matmul_row_major, tw_matmul_run, tw_matmul_run_with, tw_quantization_of_gguf,
    tw_quantize_dynamic,
};
pub use mmt4d::{
    Mmt4dParams, iree_uk_mmt4d, iree_uk_mmt4d_info, iree_uk_mmt4d_info_p, iree_uk_mmt4d_p,
};
pub use pack::{
    PackParams, UnpackParams, iree_uk_pack, iree_uk_pack_p, iree_uk_unpack, iree_uk_unpack_p,
};
pub use query::{QueryOutParams, QueryParams, iree_uk_query_tile_sizes_2d};
pub use status::{Status, tw_status_message};

/// Defines an operation's struct of arguments and its two entry points: one that takes the fields
/// in order, and one that takes the struct. Both call the struct's `run`. A name in brackets is a
/// spare word that only the struct has.
macro_rules! operation {
    (
        $(#[$doc:meta])*
        $flat:ident, $by_pointer:ident, $params:ident { $($([$spare:ident])? $field:ident: $ty:ty,)* }
    ) => {
        #[doc = concat!("The arguments of [`", stringify!($flat), "`].")]
        #[derive(Clone, Copy, Debug)]
        #[repr(C)]
        pub struct $params {
            $(
                $(
                    /// It is not read.
                    pub $spare: isize,
                )?
                #[doc = concat!("The argument `", stringify!($field), "`.")]
                pub $field: $ty,
            )*
        }

        $(#[$doc])*
        ///
        /// # Safety
        /// Each buffer must be null, or hold the aligned elements that its offset, sizes and
        /// strides describe. The output must not overlap an input. `cpu_data` must be null, or
        /// point to features that this CPU has.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $flat($($field: $ty),*) -> Status {
            // SAFETY: the caller has promised what `run` needs.
            unsafe { $params { $($($spare: 0,)? $field),* }.run() }.into()
        }

        #[doc = concat!("[`", stringify!($flat), "`], with its arguments in a struct.")]
        ///
        /// # Safety
        /// `params` must be null, or point to arguments that are safe for the flat form.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $by_pointer(params: *const $params) -> Status {
            // SAFETY: the caller has promised a valid struct, and in it what `run` needs.
            unsafe { params.as_ref().map_or(Status::NULL_POINTER, |params| params.run().into()) }
        }
    };
}
use operation;

/// Defines functions for C. Each body may trust its arguments, and its result becomes a status.
macro_rules! exports {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $ty:ty),* $(,)?) $body:block)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// Each pointer must be null or valid, and each buffer null or as long as it says. This CPU must
        /// have the features that are given. What is written must be used by nothing else meanwhile.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $ty),*) -> Status {
            // SAFETY: the caller has promised all that.
            let run = || -> Result<(), Status> { unsafe { $body } };
            run().into()
        }
    )*};
}
use exports;

/// Writes an answer where the caller wants it.
///
/// # Safety
/// `place` must be null or writable.
unsafe fn reply<T>(place: *mut T, answer: T) -> Result<(), Status> {
    // SAFETY: the caller vouches for a place that is not null.
    Status::NULL_POINTER.unless(!place.is_null()).map(|()| unsafe { place.write(answer) })
}
