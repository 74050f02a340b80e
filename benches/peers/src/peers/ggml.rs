//! ggml's CPU backend, running a graph of `mul_mat` that was planned beforehand.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use tilewright_spec::quantization::{GgufType, Scheme};

use super::Shared;
use crate::product::Run;
use crate::quantized::Quantized;
use crate::shape::Shape;

/// Any of ggml's objects. Only the memory of weights is ever freed.
type Handle = *mut c_void;

/// `ggml_type`.
const F32: c_int = 0;

#[repr(C)]
struct InitParams {
    mem_size: usize,
    mem_buffer: Handle,
    no_alloc: bool,
}

/// Calls a function of `library`, given the type of each argument and of the result.
macro_rules! call {
    ($library:expr, $name:ident($($value:expr => $type:ty),*) $(-> $result:ty)?) => {
        $library.function::<unsafe extern "C" fn($($type),*) $(-> $result)?>(stringify!($name))?(
            $($value),*
        )
    };
}

/// Calls the function on the handle when it is dropped.
struct Owned(Handle, unsafe extern "C" fn(Handle));

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the function frees that kind of object, and nothing uses this one any more.
        unsafe { self.1(self.0) }
    }
}

pub fn quantize(ggml: Shared, ty: GgufType, weights: &mut [f32]) -> Result<Vec<u8>> {
    let (len, floats) = (weights.len(), weights.as_mut_ptr());
    let mut blocks = vec![0; len / Scheme::of(ty.format).group * ty.block_bytes];
    let name = format!("dequantize_row_{}", ty.name.to_lowercase().replace("_k", "_K"));
    // SAFETY: the types are those of ggml's headers, and the blocks have room for the weights.
    unsafe {
        call!(ggml, ggml_quantize_chunk(
            ty.number => u32, floats => *const f32, blocks.as_mut_ptr() => *mut u8, 0 => i64, 1 => i64, len as i64 => i64, null() => *const f32
        ) -> usize);
        ggml.function::<unsafe extern "C" fn(*const u8, *mut f32, i64)>(&name)?(
            blocks.as_ptr(),
            floats,
            len as i64,
        );
    }
    Ok(blocks)
}

/// The weights as a file has them, and then in each layout of ggml's own that suits them.
pub fn mul_mats(ggml: Shared, weights: &Quantized) -> Result<Vec<(&'static str, Run)>> {
    // SAFETY: the types are those of ggml's headers, and the list ends with a null.
    unsafe {
        call!(ggml, ggml_log_set(ignore => extern "C" fn(c_int, Handle, Handle), null_mut() => Handle));
        let backend = call!(ggml, ggml_backend_cpu_init() -> Handle);
        call!(ggml, ggml_backend_cpu_set_n_threads(backend => Handle, 1 => c_int));
        let device = call!(ggml, ggml_backend_get_device(backend => Handle) -> Handle);
        let plain = call!(ggml, ggml_backend_dev_buffer_type(device => Handle) -> Handle);
        let mut runs =
            Vec::from_iter(mul_mat(ggml, backend, plain, weights)?.map(|run| ("ggml", run)));

        let registry = call!(ggml, ggml_backend_cpu_reg() -> Handle);
        let name = c"ggml_backend_dev_get_extra_bufts".as_ptr();
        let extras = call!(ggml, ggml_backend_reg_get_proc_address(
            registry => Handle, name => *const c_char
        ) -> unsafe extern "C" fn(Handle) -> *const Handle)(device);
        for extra in (0..).map(|index| *extras.add(index)).take_while(|extra| !extra.is_null()) {
            let name = CStr::from_ptr(
                call!(ggml, ggml_backend_buft_name(extra => Handle) -> *const c_char),
            );
            let name = if name == c"AMX" { "ggml AMX" } else { "ggml repacked" };
            runs.extend(mul_mat(ggml, backend, extra, weights)?.map(|run| (name, run)));
        }
        Ok(runs)
    }
}

extern "C" fn ignore(_level: c_int, _message: Handle, _user_data: Handle) {}

/// The product with the weights in a buffer of type `kind`, if ggml can multiply them there.
///
/// # Safety
/// `backend` must be the CPU's, and `kind` one of its buffer types.
unsafe fn mul_mat(
    ggml: Shared,
    backend: Handle,
    kind: Handle,
    weights: &Quantized,
) -> Result<Option<Run>> {
    let (product, blocks) = (weights.product.clone(), &weights.blocks);
    let (Shape { m, n, k, .. }, (a, _, c)) = (product.shape, product.pointers());
    let ty = weights.ty.number as c_int;
    // SAFETY: the types are those of ggml's headers. Each tensor is given memory of its own size,
    // and the closure keeps that of A and C alive.
    unsafe {
        let params = InitParams { mem_size: 1 << 20, mem_buffer: null_mut(), no_alloc: true };
        let context = call!(ggml, ggml_init(params => InitParams) -> Handle);
        let tensor = |ty, rows: usize| {
            anyhow::Ok(call!(ggml, ggml_new_tensor_2d(
                context => Handle, ty => c_int, k as i64 => i64, rows as i64 => i64
            ) -> Handle))
        };
        let place = |tensor, data: Handle, len: usize| {
            let buffer = call!(ggml, ggml_backend_cpu_buffer_from_ptr(
                data => Handle, len * size_of::<f32>() => usize
            ) -> Handle);
            let status = call!(ggml, ggml_backend_tensor_alloc(
                buffer => Handle, tensor => Handle, data => Handle
            ) -> c_int);
            ensure!(status == 0, "ggml cannot use our memory");
            Ok(())
        };

        let copies = (0..weights.copies).map(|_| tensor(ty, n)).collect::<Result<Vec<_>>>()?;
        let buffer = call!(ggml, ggml_backend_alloc_ctx_tensors_from_buft(
            context => Handle, kind => Handle
        ) -> Handle);
        ensure!(!buffer.is_null(), "ggml has no memory for the weights");
        let (buffer, x) =
            (Owned(buffer, ggml.function("ggml_backend_buffer_free")?), tensor(F32, m)?);
        place(x, a.cast_mut().cast(), m * k)?;
        let graph = call!(ggml, ggml_new_graph(context => Handle) -> Handle);
        for w in copies {
            let y =
                call!(ggml, ggml_mul_mat(context => Handle, w => Handle, x => Handle) -> Handle);
            place(y, c.cast(), m * n)?;
            if !call!(ggml, ggml_backend_supports_op(backend => Handle, y => Handle) -> bool) {
                return Ok(None);
            }
            call!(ggml, ggml_backend_tensor_set(
                w => Handle, blocks.as_ptr() => *const u8, 0 => usize, blocks.len() => usize
            ));
            call!(ggml, ggml_build_forward_expand(graph => Handle, y => Handle));
        }
        let plan = call!(ggml, ggml_backend_graph_plan_create(backend => Handle, graph => Handle) -> Handle);
        let compute: unsafe extern "C" fn(Handle, Handle) -> c_int =
            ggml.function("ggml_backend_graph_plan_compute")?;
        Ok(Some(Box::new(move || {
            let _alive = (&product, &buffer);
            assert_eq!(compute(backend, plan), 0, "ggml could not run its graph");
        })))
    }
}
