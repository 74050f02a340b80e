//! The other libraries, each on one thread and called in the fastest way that it offers.

mod blas;
mod crates;
mod ggml;
mod libxsmm;
mod onednn;
pub mod onnxruntime;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use tilewright_spec::quantization::GgufType;

use crate::product::{F32, Input, Plain, Product, Real, Run};
use crate::quantized::Quantized;
use crate::race::Race;
use onnxruntime::{Onnxruntime, Weights};

/// Which peers take part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    All,
    Openblas,
    Libxsmm,
}

/// The peers that are shared libraries.
pub struct Peers {
    our_blas: Shared,
    openblas: Shared,
    blis: Shared,
    libxsmm: Shared,
    onednn: Shared,
    onnxruntime: Onnxruntime,
    ggml: Shared,
    mkl: Shared,
}

impl Peers {
    /// Loads each from the first of `folders` that has it.
    ///
    /// # Safety
    /// No other thread may be running: this sets the environment, which they read as they load.
    pub unsafe fn load(folders: &[PathBuf]) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            for library in ["TILEWRIGHT", "OMP", "OPENBLAS", "BLIS", "MKL"] {
                std::env::set_var(format!("{library}_NUM_THREADS"), "1");
            }
            std::env::set_var("MKL_THREADING_LAYER", "SEQUENTIAL");
            std::env::remove_var("OPENBLAS_CORETYPE");
            std::env::remove_var("OPENBLAS_L2_SIZE");
            // BLIS knows CPUs by their models, and runs plain C on a newer one.
            if is_x86_feature_detected!("avx512vl") {
                std::env::set_var("BLIS_ARCH_TYPE", "skx");
            }
        }
        // The order matters. oneDNN brings a newer libstdc++ than onnxruntime would settle for, and
        // MKL makes its symbols global, where a BLAS that is loaded later would bind to them.
        let find = |file| {
            let mut paths = folders.iter().map(|folder| folder.join(file));
            paths.find(|path| path.exists()).with_context(|| format!("cannot find {file}"))
        };
        let open = |file| Shared::open(&find(file)?);
        Ok(Self {
            our_blas: open("libtilewright_blas.so.0")?,
            openblas: open("libopenblas.so.0")?,
            blis: open("libblis.so")?,
            libxsmm: open("libxsmm.so")?,
            onednn: open("libdnnl.so")?,
            onnxruntime: Onnxruntime::load(&find("libonnxruntime.so")?)?,
            ggml: open("libggml-cpu.so")?,
            mkl: open("libmkl_rt.so")?,
        })
    }

    /// Our own side, through its BLAS name.
    pub fn our_gemm<T: Real>(&self, product: &Plain<T>) -> Result<Run> {
        blas::gemm(self.our_blas, product)
    }

    /// Enters those that are given B anew for each product, take its layout, and have both types of floats.
    pub fn of_any_type<T: Real>(&self, field: Field, product: &Plain<T>, race: &mut Race) {
        let (shape, mut enter) = (product.shape, |name, run| race.enter(name, product, run));
        let libraries = [("OpenBLAS", self.openblas), ("MKL", self.mkl), ("BLIS", self.blis)];
        let libraries = match field {
            Field::All => &libraries[..],
            Field::Openblas => &libraries[..1],
            Field::Libxsmm => &[],
        };
        for &(name, library) in libraries {
            enter(name, blas::gemm(library, product));
            if shape.m.min(shape.n) == 1 {
                enter(name, blas::gemv(library, product));
            }
        }
        if field != Field::Openblas && libxsmm::suits::<T>(shape) {
            enter("libxsmm", libxsmm::kernel(self.libxsmm, product));
        }
        if field == Field::All {
            enter("gemm", Ok(crates::gemm(product)));
        }
    }

    /// Enters those, and the ones that only have f32.
    pub fn as_given(&self, field: Field, product: &F32, race: &mut Race) {
        self.of_any_type(field, product, race);
        if field != Field::All {
            return;
        }
        let (shape, mut enter) = (product.shape, |name, run| race.enter(name, product, run));
        if !shape.transposed[2] {
            enter("oneDNN", onednn::sgemm(self.onednn, product));
            enter("rten-gemm", Ok(crates::rten(product)));
        }
        if shape == shape.plain() {
            enter("onnxruntime", self.onnxruntime.matmul("MatMul", product, Weights::Input));
        }
    }

    /// Enters those that pack B beforehand. OpenBLAS cannot, and runs as it is in its own field.
    pub fn prepacked(&self, field: Field, product: &F32, race: &mut Race) {
        if field != Field::All {
            return self.as_given(field, product, race);
        }
        let mut enter = |name, run| race.enter(name, product, run);
        enter("onnxruntime", self.onnxruntime.matmul("MatMul", product, Weights::Constant));
        enter("MKL", blas::packed_sgemm(self.mkl, product));
        enter("oneDNN", onednn::reordered_matmul(self.onednn, product));
        enter("rten-gemm", Ok(crates::packed_rten(product)));
    }

    /// Enters onnxruntime's u8 × u8, and with VNNI its u8 × s8, which otherwise saturates.
    pub fn int8(&self, race: &mut Race) {
        self.integers(&Product::<u8, u8, i32>::random(race.shape), race);
        if is_x86_feature_detected!("avx512vnni") || is_x86_feature_detected!("avxvnni") {
            self.integers(&Product::<u8, i8, i32>::random(race.shape), race);
        }
    }

    /// Enters its `MatMulInteger`.
    pub fn integers(
        &self,
        product: &Rc<Product<u8, impl Input + onnxruntime::Element, i32>>,
        race: &mut Race,
    ) {
        race.enter(
            "onnxruntime",
            product,
            self.onnxruntime.matmul("MatMulInteger", product, Weights::Constant),
        );
    }

    /// Enters ggml, and MatMulNBits for 4-bit weights.
    pub fn quantized(&self, weights: &Quantized, race: &mut Race) -> Result<()> {
        for (name, run) in ggml::mul_mats(self.ggml, weights)? {
            race.enter(name, &weights.product, Ok(run));
        }
        if weights.ty.name == "Q4_0" && weights.copies == 1 {
            race.enter("MatMulNBits", &weights.product, self.onnxruntime.matmul_nbits(weights));
        }
        Ok(())
    }

    /// The blocks that ggml makes of some weights, which it then replaces with what those stand for.
    pub fn quantize(&self, ty: GgufType, weights: &mut [f32]) -> Result<Vec<u8>> {
        ggml::quantize(self.ggml, ty, weights)
    }
}

/// A shared library that stays loaded until the process ends.
#[derive(Clone, Copy)]
struct Shared(&'static Library);

impl Shared {
    fn open(path: &Path) -> Result<Self> {
        // SAFETY: these libraries' initializers ask nothing of the program that loads them.
        let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) };
        let library = library.with_context(|| format!("cannot load {}", path.display()))?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// # Safety
    /// `F` must be the type of a pointer to the function.
    unsafe fn function<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller's promise, and the library is never unloaded.
        Ok(*unsafe { self.0.get::<F>(name) }.with_context(|| format!("cannot find {name}"))?)
    }
}
