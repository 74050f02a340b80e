//! A parsed file: what the passes change, the printer prints and the interpreter runs.

use std::{fmt, ops::Range, sync::Arc};

use tilewright_spec::Target;

use crate::Lowering;
use crate::analysis::{Signature, slow_contractions};
use crate::compat;
use crate::data::Tensor;
use crate::dialects::{Path, check};
use crate::error::{Result, Source, error};
use crate::ir::{Ir, TensorType};
use crate::passes::{self, Pipeline};
use crate::program::Program;
use crate::reference;
use crate::syntax::{Cursor, Parser, Printer};

/// Verified MLIR. It displays as MLIR prints it.
///
/// The methods that take a function's `name` take `None` for the module's only function.
#[derive(Clone)]
pub struct Module {
    ir: Ir,
    source: Arc<Source>,
}

impl Module {
    /// Parses and verifies `text`. Errors call it `file_name`.
    pub fn parse(file_name: &str, text: impl Into<String>) -> Result<Self> {
        let source = Arc::new(Source::new(file_name, text.into()));
        Self::parse_part(source.clone(), 0..source.text.len(), false)
    }

    /// The same for someone else's module. An op in MLIR's generic form is kept as it is if we do not know
    /// it, or cannot take it as it is written. So is such a type or attribute. Passes work around those
    /// ops and inside them, but a function that needs one cannot be run.
    pub fn parse_with_unknown_ops(file_name: &str, text: impl Into<String>) -> Result<Self> {
        let source = Arc::new(Source::new(file_name, text.into()));
        Self::parse_part(source.clone(), 0..source.text.len(), true)
    }

    pub(crate) fn parse_part(
        source: Arc<Source>,
        range: Range<usize>,
        keeps_unknown: bool,
    ) -> Result<Self> {
        let parsed = Parser::file(Cursor::new(&source.text, range), compat::read, keeps_unknown);
        let checked = parsed.and_then(|ir| check(&ir, &ir[ir.root]).map(|()| ir));
        Ok(Self { ir: checked.map_err(|error| error.within(&source))?, source })
    }

    /// Makes any error of `work` a report on the source.
    fn located<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work().map_err(|error| error.within(&self.source))
    }

    /// The names of the functions, in order.
    pub fn function_names(&self) -> Vec<&str> {
        self.ir.paths().iter().map(|path| self.ir.function(path).name).collect()
    }

    /// The types of the arguments of a function that can be run.
    #[doc(hidden)]
    pub fn inputs(&self, name: Option<&str>) -> Result<Vec<TensorType>> {
        Ok(Signature::of(&self.ir, self.ir.function(&self.find(name)?))?.inputs)
    }

    /// Runs passes on every function. On error the module is unchanged.
    ///
    /// The flags are those of `tilewright opt` and iree-opt, such as `--cse`,
    /// `--iree-global-opt-set-encoding=pad-factor=16` and
    /// `--pass-pipeline=builtin.module(func.func(canonicalize,cse))`.
    pub fn run_passes(&mut self, flags: &[impl AsRef<str>]) -> Result<()> {
        self.run(&Pipeline::from_flags(flags)?, None)
    }

    /// The same for `target` with all its microkernels, whichever target the module declares.
    pub fn run_passes_for(&mut self, target: Target, flags: &[impl AsRef<str>]) -> Result<()> {
        self.run(&Pipeline::from_flags(flags)?, Some(target))
    }

    /// Lowers the contractions of every function, and simplifies what is around them. On error the module
    /// is unchanged.
    pub fn lower_matmuls(&mut self, target: Target, how: Lowering) -> Result<()> {
        self.located(|| passes::matmuls_to_calls(self.ir.clone(), &self.ir.paths(), target, how))
            .map(|ir| self.ir = ir)
    }

    pub(crate) fn run(&mut self, pipeline: &Pipeline, target: Option<Target>) -> Result<()> {
        self.located(|| pipeline.run(self.ir.clone(), target)).map(|ir| self.ir = ir)
    }

    /// Runs a function in plain loops. This is slow, and is the definition of what its program has
    /// to give.
    pub fn interpret<'a>(
        &self,
        name: Option<&str>,
        arguments: impl IntoIterator<Item = &'a Tensor>,
    ) -> Result<Vec<Tensor>> {
        let (ir, path) = self.runnable(name)?;
        self.located(|| reference::interpret(&ir, ir.function(&path), &Vec::from_iter(arguments)))
    }

    /// Compiles a function, whichever passes it has been through. Any `hal.executable.target` is
    /// ignored. The program runs on every CPU, and fastest on `target`.
    pub fn compile(&self, name: Option<&str>, target: Target) -> Result<Program> {
        self.compile_with(name, target, Lowering::Planned)
    }

    /// The same, with a choice of what its contractions become.
    pub fn compile_with(
        &self,
        name: Option<&str>,
        target: Target,
        how: Lowering,
    ) -> Result<Program> {
        let (lowered, remarks) = self.lower(name, target, how)?;
        let function = lowered.ir.function(&lowered.find(name)?);
        self.located(|| Program::new(&lowered.ir, function, self.source.clone(), remarks))
    }

    /// The IR that a function's program is made from, and the program's remarks.
    #[doc(hidden)]
    pub fn lower(
        &self,
        name: Option<&str>,
        target: Target,
        how: Lowering,
    ) -> Result<(Self, Vec<String>)> {
        let (ir, path) = self.runnable(name)?;
        let slow = slow_contractions(&ir, ir.function(&path).body, how == Lowering::Planned);
        let remarks = slow.iter().map(|(why, span)| self.source.remark(why, *span)).collect();
        let ir = self.located(|| passes::to_calls(ir, path, target, how))?;
        Ok((Self { ir, source: self.source.clone() }, remarks))
    }

    /// The words of a Vulkan compute module for a function. This needs the `spirv` feature.
    ///
    /// Its entry point is `main`. The arguments, and then the results, are the storage buffers of
    /// set 0. Any number of workgroups computes the results, unless the function is exported with
    /// a launch size.
    #[cfg(feature = "spirv")]
    pub fn to_spirv(&self, name: Option<&str>) -> Result<Vec<u32>> {
        Ok(self.to_spirv_with_remarks(name)?.0)
    }

    /// The same, with a remark for each limit of Vulkan's that a device need not have so high.
    #[doc(hidden)]
    #[cfg(feature = "spirv")]
    pub fn to_spirv_with_remarks(&self, name: Option<&str>) -> Result<(Vec<u32>, Vec<String>)> {
        use crate::backend::spirv;
        let (mut ir, path) = self.runnable(name)?;
        let op = ir[path.function].clone();
        let emitted = spirv::grid(&ir, &op).and_then(|grid| {
            passes::to_loops(&mut ir, op.regions[0], &grid)?;
            spirv::emit(&Program::new(&ir, ir.function(&path), self.source.clone(), vec![])?, grid)
        });
        let (words, needs) = self.located(|| emitted.map_err(|error| op.blame(error)))?;
        Ok((words, needs.iter().map(|need| self.source.remark(need, op.span)).collect()))
    }

    /// A copy in which the function has only our own ops, and where it is there.
    fn runnable(&self, name: Option<&str>) -> Result<(Ir, Path)> {
        let (mut ir, path) = (self.ir.clone(), self.find(name)?);
        let body = ir.function(&path).body;
        self.located(|| compat::rewrite(&mut ir, body, |_| true)).map(|()| (ir, path))
    }

    fn find(&self, name: Option<&str>) -> Result<Path> {
        let name = name.map(|name| name.strip_prefix('@').unwrap_or(name));
        let mut paths = self.ir.paths();
        paths.retain(|path| name.is_none_or(|name| self.ir.function(path).name == name));
        let (file, names) = (&self.source.name, self.function_names().join(", @"));
        Err(match (name, paths.len()) {
            (_, 1) => return Ok(paths.remove(0)),
            _ if names.is_empty() => error!("{file} has no function"),
            (Some(name), 0) => error!("{file} has no function @{name}, only @{names}"),
            _ => error!("{file} has several functions, so one must be named: @{names}"),
        })
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Printer::file(&self.ir, compat::write))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, functions) = (&self.source.name, &self.function_names());
        f.debug_struct("Module").field("file", file).field("functions", functions).finish()
    }
}
