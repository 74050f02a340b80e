//! oneDNN's `dnnl_sgemm`, and its matmul primitive on weights in the layout that it chooses.

use std::ffi::c_void;
use std::ptr::null_mut;

use anyhow::{Result, ensure};

use super::Shared;
use super::blas::pitches;
use crate::product::{F32, Run};
use crate::shape::Shape;

const CPU: i32 = 1;
const IN_ORDER: u32 = 1;
const FLOAT: i32 = 3;
const ANY_LAYOUT: i32 = 1;
const ROW_MAJOR: i32 = 3;
const QUERY_WEIGHTS: i32 = 131;
const SOURCE: i32 = 1;
const DESTINATION: i32 = 17;
const WEIGHTS: i32 = 33;
const NONE: Handle = null_mut();
const ALLOCATE: Handle = usize::MAX as Handle;

type Handle = *mut c_void;
type In = *const f32;
type Sgemm =
    unsafe extern "C" fn(u8, u8, i64, i64, i64, f32, In, i64, In, i64, f32, *mut f32, i64) -> i32;
type Query = unsafe extern "C" fn(Handle, i32, i32) -> Handle;
type Execute = unsafe extern "C" fn(Handle, Handle, i32, *const Argument) -> i32;

/// `dnnl_exec_arg_t`: a role, and the memory that plays it.
#[repr(C)]
struct Argument(i32, Handle);

fn sides(Shape { m, n, k, .. }: Shape) -> [i64; 3] {
    [m, n, k].map(|side| side as i64)
}

/// C must be row-major.
pub fn sgemm(library: Shared, product: &F32) -> Result<Run> {
    // SAFETY: the signature is that of dnnl.h.
    let sgemm: Sgemm = unsafe { library.function("dnnl_sgemm")? };
    let (product, shape) = (product.clone(), product.shape);
    let ([m, n, k], [lda, ldb, _]) = (sides(shape), pitches(shape).map(i64::from));
    let ([ta, tb, _], beta) =
        (shape.transposed.map(|it| if it { b'T' } else { b'N' }), shape.accumulates.into());
    Ok(Box::new(move || {
        let (a, b, c) = product.pointers();
        // SAFETY: the product's matrices are dense and have these sides.
        unsafe { sgemm(ta, tb, m, n, k, 1.0, a, lda, b, ldb, beta, c, n) };
    }))
}

/// What this creates lives until the process ends, as the contestant does.
pub fn reordered_matmul(library: Shared, product: &F32) -> Result<Run> {
    /// Calls a function that returns a status, and a new object through its first argument.
    macro_rules! create {
        ($name:ident($($argument:expr),*)) => {{
            let function: unsafe extern "C" fn(*mut Handle, $(create!(@infer $argument)),*) -> i32 =
                library.function(stringify!($name))?;
            let mut object = NONE;
            let status = function(&mut object, $($argument),*);
            ensure!(status == 0, "{} gave status {status}", stringify!($name));
            object
        }};
        (@infer $argument:expr) => { _ };
    }
    let (product, [m, n, k]) = (product.clone(), sides(product.shape));
    let (a, b, c) = product.pointers();
    // SAFETY: the arguments have the types of dnnl.h, and each descriptor has its matrix's sides.
    // The closure keeps the matrices alive. A CPU stream has finished when a call returns.
    unsafe {
        let query: Query = library.function("dnnl_primitive_desc_query_md")?;
        let execute: Execute = library.function("dnnl_primitive_execute")?;
        let engine = create!(dnnl_engine_create(CPU, 0_usize));
        let stream = create!(dnnl_stream_create(engine, IN_ORDER));
        let layout = |sides: [i64; 2], tag: i32| {
            Ok(create!(dnnl_memory_desc_create_with_tag(2_i32, sides.as_ptr(), FLOAT, tag)))
        };
        let memory =
            |layout: Handle, data: Handle| Ok(create!(dnnl_memory_create(layout, engine, data)));

        let (lhs, rhs) = (layout([m, k], ROW_MAJOR)?, layout([k, n], ROW_MAJOR)?);
        let (any, out) = (layout([k, n], ANY_LAYOUT)?, layout([m, n], ROW_MAJOR)?);
        let matmul = create!(dnnl_matmul_primitive_desc_create(engine, lhs, any, NONE, out, NONE));
        let chosen = query(matmul, QUERY_WEIGHTS, 0);
        let weights = memory(chosen, ALLOCATE)?;

        let reorder =
            create!(dnnl_reorder_primitive_desc_create(rhs, engine, chosen, engine, NONE));
        let arguments = [Argument(SOURCE, memory(rhs, b as _)?), Argument(DESTINATION, weights)];
        execute(create!(dnnl_primitive_create(reorder)), stream, 2, arguments.as_ptr());

        let matmul = create!(dnnl_primitive_create(matmul));
        let arguments = [
            Argument(SOURCE, memory(lhs, a as _)?),
            Argument(WEIGHTS, weights),
            Argument(DESTINATION, memory(out, c as _)?),
        ];
        Ok(Box::new(move || {
            let _alive = &product;
            execute(matmul, stream, 3, arguments.as_ptr());
        }))
    }
}
