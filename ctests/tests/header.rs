//! The header, as bindgen reads it, says what the Rust side does.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::{MaybeUninit, offset_of};

use tilewright_ffi::{self as ffi, Status};
use tilewright_spec::quantization::Offset;
use tilewright_spec::{Element, Function, MatmulType, Operand, flags};

#[allow(non_camel_case_types, non_snake_case, dead_code)]
mod types {
    include!(concat!(env!("OUT_DIR"), "/types.rs"));
}

/// The header's functions over the Rust side's types, which makes the signatures comparable.
#[allow(non_snake_case)]
mod functions {
    use tilewright_ffi::{
        ConvolutionParams as iree_uk_conv_nchwc_params_t, Input as tw_input_t,
        MatmulCpu as tw_matmul_cpu_t, MatmulEpilogue as tw_matmul_epilogue_t,
        MatmulExtras as tw_matmul_extras_t, MatmulOperands as tw_matmul_operands_t,
        MatmulPlan as tw_matmul_plan_t, MatmulProblem as tw_matmul_problem_t,
        Mmt4dParams as iree_uk_mmt4d_params_t, Output as tw_output_t,
        PackParams as iree_uk_pack_params_t, Quantization as tw_quantization_t,
        QueryOutParams as iree_uk_query_tile_sizes_2d_out_params_t,
        QueryParams as iree_uk_query_tile_sizes_2d_params_t, Status as tw_status_t,
        UnpackParams as iree_uk_unpack_params_t,
    };

    use super::types::iree_uk_index_t;

    include!(concat!(env!("OUT_DIR"), "/functions.rs"));
}

#[test]
fn every_function_has_the_signature_of_its_definition() {
    macro_rules! compare {
        ($($name:ident)*) => {
            // Two functions fit in one array only if their signatures are the same.
            [$([functions::$name, ffi::$name].len()),*]
        };
    }
    let compared = compare! {
        iree_uk_mmt4d iree_uk_mmt4d_p iree_uk_mmt4d_info iree_uk_mmt4d_info_p
        iree_uk_pack iree_uk_pack_p iree_uk_unpack iree_uk_unpack_p
        iree_uk_conv_nchwc iree_uk_conv_nchwc_p iree_uk_conv_nchwc_info iree_uk_conv_nchwc_info_p
        iree_uk_query_tile_sizes_2d tw_iree_dispatch tw_cpu_detect tw_status_message
        tw_matmul_cpu_detect tw_matmul_row_major tw_matmul_plan tw_matmul_run
        tw_matmul_packed_bytes tw_matmul_pack tw_matmul_pack_gguf tw_matmul_pack_nbits
        tw_matmul_repack tw_matmul_quantized_bytes tw_matmul_quantize
        tw_matmul_plan_with tw_matmul_run_with tw_apply tw_quantize_dynamic tw_quantization_of_gguf
    };
    let declared = include_str!(concat!(env!("OUT_DIR"), "/functions.rs")).matches("pub fn ");
    assert_eq!(compared.len(), declared.count());
}

/// Pairs the type of a field in the header with its type in Rust.
trait Twin<Rust>: Sized {
    fn twin(self) -> Rust {
        unreachable!("only the types are compared")
    }
}

impl<T> Twin<T> for T {}
impl Twin<ffi::Strides> for types::tw_strides_t {}
impl Twin<ffi::Quantization> for types::tw_quantization_t {}
impl Twin<ffi::MatmulMatrix> for types::tw_matmul_matrix_t {}
impl Twin<*mut u8> for *const c_void {}
impl Twin<*mut u8> for *mut c_void {}
impl Twin<ffi::Input> for types::tw_input_t {}
impl Twin<[ffi::Input; 2]> for [types::tw_input_t; 2] {}
impl Twin<ffi::Output> for types::tw_output_t {}
impl<const N: usize> Twin<[MaybeUninit<u64>; N]> for [u64; N] {}

#[test]
fn every_type_has_the_layout_of_its_definition() {
    macro_rules! compare {
        ($c:ident, $rust:ident: $($field:ident $(= $in_c:ident)?),*) => {
            // This compiles only if the list has every field, and each has one type on both sides.
            let _ = |c: types::$c| ffi::$rust {
                $($field: compare!(@read c $($in_c)? $field).twin()),*
            };
            assert_eq!(size_of::<types::$c>(), size_of::<ffi::$rust>());
            assert_eq!(align_of::<types::$c>(), align_of::<ffi::$rust>());
            assert_eq!(
                [$(compare!(@offset $c $($in_c)? $field)),*],
                [$(offset_of!(ffi::$rust, $field)),*]
            );
        };
        (@read $c:ident $field:ident $($rust_field:ident)?) => { $c.$field };
        (@offset $c:ident $field:ident $($rust_field:ident)?) => { offset_of!(types::$c, $field) };
    }
    compare!(iree_uk_mmt4d_params_t, Mmt4dParams:
        lhs_buffer, lhs_offset, lhs_stride0, rhs_buffer, rhs_offset, rhs_stride0,
        out_buffer, out_offset, out_stride0, m = M, n = N, k = K, m0 = M0, n0 = N0, k0 = K0,
        flags, cpu_data);
    compare!(iree_uk_pack_params_t, PackParams:
        in_buffer, in_offset, in_stride0, in_stride1,
        out_buffer, out_offset, out_stride0, out_stride1,
        in_size0, in_size1, out_size0, out_size1, out_size2, out_size3,
        padding_value, flags, cpu_data);
    compare!(iree_uk_unpack_params_t, UnpackParams:
        in_buffer, in_offset, in_stride0, in_stride1,
        out_buffer, out_offset, out_stride0, out_stride1,
        in_size0, in_size1, in_size2, in_size3, out_size0, out_size1, flags, cpu_data);
    compare!(iree_uk_conv_nchwc_params_t, ConvolutionParams:
        input_buffer, input_offset, input_stride_n, input_stride_ic_outer, input_stride_h,
        filter_buffer, filter_offset, filter_stride_oc_outer, filter_stride_ic_outer, filter_stride_fh,
        output_buffer, output_offset, output_stride_n, output_stride_oc_outer, output_stride_oh,
        n = N, oc_outer = OC_outer, oh = OH, ow = OW, ic_outer = IC_outer, fh = FH, fw = FW,
        k0, c0, stride_h, stride_w, flags, ow_count, cpu_data);
    compare!(iree_uk_query_tile_sizes_2d_params_t, QueryParams: flags, size0, size1, cpu_data);
    compare!(iree_uk_query_tile_sizes_2d_out_params_t, QueryOutParams: tile_size0, tile_size1);
    compare!(tw_matmul_cpu_t, MatmulCpu: cpu_data, extra_features, l1_bytes, l2_bytes, reserved);
    compare!(tw_strides_t, Strides: batch, row, column);
    compare!(tw_quantization_t, Quantization: bits, scale_bits, offset, group);
    compare!(tw_matmul_problem_t, MatmulProblem:
        ty = type_, flags, batch, m, n, k, lhs, rhs, out, quantization, reserved);
    compare!(tw_matmul_plan_t, MatmulPlan: tasks, workspace_bytes, opaque);
    compare!(tw_input_t, Input: data, bytes);
    compare!(tw_output_t, Output: data, bytes);
    compare!(tw_matmul_operands_t, MatmulOperands: lhs, rhs, packed_rhs, out, scale, bias, clamp, reserved);
    compare!(tw_matmul_extras_t, MatmulExtras: size, flags, result, outer, outer_strides, group, experts, choices);
    compare!(tw_matmul_matrix_t, MatmulMatrix: numbers, outer_stride, strides);
    compare!(tw_matmul_epilogue_t, MatmulEpilogue:
        size, lhs_zero_points, rhs_zero_points, lhs_scales, rhs_scales, alpha, beta, times, plus,
        experts, function, result_scale, result_zero_point);
    let _: fn(types::tw_status_t) -> Status = Status;
}

/// Every flag of the Rust side, under its name in C less the `IREE_UK_FLAG_` prefix.
fn rust_flags() -> Vec<(String, u32)> {
    let mut all = Vec::new();
    let mut add = |name: &str, value| all.push((name.to_uppercase(), value));
    macro_rules! add_constants {
        ($($name:ident)*) => { $(add(stringify!($name), flags::$name);)* };
    }
    add_constants! {
        MMT4D_ACCUMULATE MMT4D_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION
        MMT4D_SKIP_INTERMEDIATE_ROUNDINGS MMT4D_INFO_HAVE_ARCHITECTURE_SPECIFIC_TILE_FUNCTION
        CONV_NCHWC_TYPE_F32F32F32 CONV_NCHWC_ACCUMULATE CONV_NCHWC_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION
        CONV_NCHWC_INFO_HAVE_ARCHITECTURE_SPECIFIC_TILE_FUNCTION QUERY_TILE_SIZES_OPERATION_MASK
    }
    add("CONV_NCHWC_TYPE_END", flags::CONV_NCHWC_TYPE_F32F32F32 + 1);
    add("QUERY_TILE_SIZES_OPERATION_NONE", 0);
    for field in [
        "MMT4D_TYPE",
        "PACK_TYPE",
        "UNPACK_TYPE",
        "CONV_NCHWC_TYPE",
        "QUERY_TILE_SIZES_OPERAND_ROLE",
    ] {
        add(&format!("{field}_MASK"), flags::TYPE_MASK);
        add(&format!("{field}_NONE"), 0);
    }

    // Outside mmt4d, IREE names integers without their sign.
    let signless = |element: Element| element.to_string().replace('s', "i");
    add("MMT4D_TYPE_END", flags::MMT4D_TYPE.values.len() as u32 + 1);
    for &ty in flags::MMT4D_TYPE.values {
        add(&format!("MMT4D_TYPE_{ty}"), flags::MMT4D_TYPE.encode(ty).unwrap());
        if let Some(bits) = flags::QUERY_OPERATION.encode(ty) {
            let name = ty.elements().map(signless).concat();
            add(&format!("QUERY_TILE_SIZES_OPERATION_MATMUL_{name}"), bits);
        }
    }
    for operand in Operand::ALL {
        let bits = flags::QUERY_OPERAND.encode(operand).unwrap();
        add(&format!("QUERY_TILE_SIZES_OPERAND_ROLE_{operand}"), bits);
    }
    for op in ["PACK", "UNPACK"] {
        add(&format!("{op}_TRANSPOSE_INNER"), flags::TRANSPOSE_INNER);
        add(&format!("{op}_TRANSPOSE_OUTER"), flags::TRANSPOSE_OUTER);
        for bits in 0..=flags::TYPE_MASK {
            if let Some(name) = flags::PACK_TYPE.decode(bits).map(signless) {
                add(&format!("{op}_TYPE_{name}{name}"), bits);
            }
        }
    }
    all
}

#[test]
fn the_macros_are_the_constants_of_the_rust_side() {
    let header = include!(concat!(env!("OUT_DIR"), "/macros.rs"));
    let flags =
        rust_flags().into_iter().map(|(name, bits)| (format!("IREE_UK_FLAG_{name}"), bits.into()));
    let statuses =
        Status::ALL.iter().map(|(name, status)| (format!("TW_STATUS_{name}"), status.0.into()));
    let words = ("TW_CPU_DATA_WORDS".into(), ffi::CPU_DATA_WORDS as i64);
    let types =
        MatmulType::ALL.iter().map(|ty| (format!("TYPE_{ty}").to_uppercase(), ty.code().into()));
    let bits = [
        ("ACCUMULATE".into(), ffi::MatmulProblem::ACCUMULATE.into()),
        ("PACKED_RHS".into(), ffi::MatmulProblem::PACKED_RHS.into()),
        ("FAST".into(), ffi::MatmulProblem::FAST.into()),
        ("QUANTIZED_LHS".into(), ffi::MatmulProblem::QUANTIZED_LHS.into()),
        ("WITH_BETA".into(), ffi::MatmulExtras::BETA.into()),
        ("WITH_ZERO_POINTS".into(), ffi::MatmulExtras::ZERO_POINTS.into()),
        ("WITH_OUTER".into(), ffi::MatmulExtras::OUTER.into()),
        ("OFFSET_NONE".into(), Offset::None as i64),
        ("OFFSET_ZERO_POINT".into(), Offset::ZeroPoint as i64),
        ("OFFSET_MINIMUM".into(), Offset::Minimum as i64),
        ("EXTRA_AVXVNNI".into(), ffi::MatmulCpu::EXTRA_AVXVNNI.cast_signed()),
        ("EXTRA_AMX_GRANTED".into(), ffi::MatmulCpu::EXTRA_AMX_GRANTED.cast_signed()),
    ];
    let results = ffi::MatmulExtras::RESULTS
        .map(|it| format!("RESULT_{it}").to_uppercase())
        .into_iter()
        .zip(1..);
    let functions = Function::NAMED
        .iter()
        .map(|&(it, name)| (format!("TW_FUNCTION_{name}").to_uppercase(), it as i64));
    let matmul =
        types.chain(bits).chain(results).map(|(name, value)| (format!("TW_MATMUL_{name}"), value));
    assert_eq!(
        BTreeMap::from(header.map(|(name, value)| (name.to_owned(), value))),
        BTreeMap::from_iter(flags.chain(statuses).chain([words]).chain(matmul).chain(functions))
    );
}
