//! A parsed file: what the passes change, the printer prints and the interpreter runs.

use std::{fmt, ops::Range, sync::Arc};

use tilewright_spec::Target;

use crate::{
    Lowering, Program, Tensor, TensorType,
    dialects::Function,
    error::{Error, Result, Source},
    interp,
    ir::{Ir, OpId},
    passes::{self, Pipeline},
    signature::Signature,
    syntax::{Cursor, Parser, Printer, UnknownOps},
    verify::verify,
};

/// Verified MLIR. It displays as MLIR prints it.
///
/// The methods that take a function's `name` take `None` for the module's only function.
#[derive(Clone)]
pub struct Module {
    pub(crate) ir: Ir,
    root: OpId,
    pub(crate) source: Arc<Source>,
}

/// Where a function is. It is good until the module is [compacted](Module::compacted).
pub(crate) struct Path {
    /// The modules around it, outermost first.
    pub modules: Vec<OpId>,
    pub function: OpId,
}

impl Path {
    /// The function, and then each module around it.
    pub fn outwards(&self) -> impl Iterator<Item = OpId> {
        [self.function].into_iter().chain(self.modules.iter().rev().copied())
    }
}

impl Module {
    /// Parses and verifies `text`. Errors call it `file_name`.
    pub fn parse(file_name: &str, text: impl Into<String>) -> Result<Self> {
        let source = Arc::new(Source::new(file_name, text.into()));
        Self::parse_part(source.clone(), 0..source.text.len(), UnknownOps::Refuse)
    }

    pub(crate) fn parse_part(
        source: Arc<Source>,
        range: Range<usize>,
        unknown_ops: UnknownOps,
    ) -> Result<Self> {
        let parsed = Parser::file(Cursor::new(&source.text, range), unknown_ops);
        let (ir, root) = parsed.map_err(|error| error.within(&source))?;
        let module = Self { ir, root, source };
        module.verify()?;
        Ok(module)
    }

    pub(crate) fn text(&self) -> String {
        Printer::file(&self.ir, &self.ir[self.root])
    }

    pub(crate) fn verify(&self) -> Result<()> {
        verify(&self.ir, &self.ir[self.root]).map_err(|error| error.within(&self.source))
    }

    /// The names of the functions, in order.
    pub fn function_names(&self) -> Vec<&str> {
        self.paths().iter().map(|path| self.function(path).name).collect()
    }

    /// The types of the arguments of a function that can be run.
    #[doc(hidden)]
    pub fn inputs(&self, name: Option<&str>) -> Result<Vec<TensorType>> {
        Ok(Signature::of(&self.ir, self.function(&self.find(name)?))?.inputs)
    }

    /// Runs passes on every function. On error the module is unchanged.
    ///
    /// The flags are those of `tilewright opt` and iree-opt, such as `--cse`,
    /// `--iree-global-opt-set-encoding=pad-factor=16` and
    /// `--pass-pipeline=builtin.module(func.func(canonicalize,cse))`.
    pub fn run_passes(&mut self, flags: &[impl AsRef<str>]) -> Result<()> {
        let flags: Vec<_> = flags.iter().map(AsRef::as_ref).collect();
        *self = Pipeline::from_flags(&flags)?.run(self.clone())?;
        Ok(())
    }

    /// Runs a function in plain loops. This is slow, and is the definition of what its program has
    /// to give.
    pub fn interpret<'a>(
        &self,
        name: Option<&str>,
        arguments: impl IntoIterator<Item = &'a Tensor>,
    ) -> Result<Vec<Tensor>> {
        let (function, arguments) = (self.function(&self.find(name)?), Vec::from_iter(arguments));
        interp::interpret(&self.ir, function, &arguments)
            .map_err(|error| error.within(&self.source))
    }

    /// Compiles a function, whichever passes it has been through. Any `hal.executable.target` is
    /// ignored. The program runs on every CPU, and fastest on `target`.
    pub fn compile(&self, name: Option<&str>, target: Target) -> Result<Program> {
        self.compile_with(name, Lowering { target, fuse: true })
    }

    /// The same, with a choice of how.
    #[doc(hidden)]
    pub fn compile_with(&self, name: Option<&str>, how: Lowering) -> Result<Program> {
        let (lowered, remarks) = self.lower(name, how)?;
        Program::new(self, &lowered, name, remarks).map_err(|error| error.within(&self.source))
    }

    /// The IR that a function's program is made from, and the program's remarks.
    #[doc(hidden)]
    pub fn lower(&self, name: Option<&str>, how: Lowering) -> Result<(Self, Vec<String>)> {
        passes::lower(self.clone(), name, how)
    }

    /// A copy without the ops that passes have replaced.
    pub(crate) fn compacted(&self) -> Self {
        let (ir, root) = self.ir.copy_of(self.root);
        Self { ir, root, source: self.source.clone() }
    }

    /// Those of all the functions, in order.
    pub(crate) fn paths(&self) -> Vec<Path> {
        let (mut found, mut pending) = (Vec::new(), vec![(Vec::new(), self.root)]);
        while let Some((mut modules, id)) = pending.pop() {
            let op = &self.ir[id];
            if op.kind.holds_symbols() {
                modules.push(id);
                let members = self.ir[op.regions[0]].ops.iter().rev();
                pending.extend(members.map(|&member| (modules.clone(), member)));
            } else if Function::of(&self.ir, op).is_some() {
                found.push(Path { modules, function: id });
            }
        }
        found
    }

    pub(crate) fn function(&self, path: &Path) -> Function<'_> {
        Function::of(&self.ir, &self.ir[path.function]).expect("a path leads to a function")
    }

    pub(crate) fn find(&self, name: Option<&str>) -> Result<Path> {
        let name = name.map(|name| name.strip_prefix('@').unwrap_or(name));
        let mut paths = self.paths();
        paths.retain(|path| name.is_none_or(|name| self.function(path).name == name));
        if paths.len() == 1 {
            return Ok(paths.remove(0));
        }
        let (file, names) = (&self.source.name, self.function_names().join(", @"));
        Err(Error::new(match name {
            _ if names.is_empty() => format!("{file} has no function"),
            Some(name) if paths.is_empty() => {
                format!("{file} has no function @{name}, only @{names}")
            }
            _ => format!("{file} has several functions, so one must be named: @{names}"),
        }))
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, functions) = (&self.source.name, &self.function_names());
        f.debug_struct("Module").field("file", file).field("functions", functions).finish()
    }
}
