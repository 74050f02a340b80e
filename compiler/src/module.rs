//! A parsed file: what the passes change, the printer prints and the interpreter runs.

use std::{fmt, ops::Range, sync::Arc};

use crate::{
    Tensor, TensorType,
    dialects::Function,
    error::{Error, Result, Source},
    interp,
    ir::{Ir, OpId},
    syntax::{Cursor, Parser, Printer, UnknownOps},
    verify::verify,
};

/// Verified MLIR. It displays as MLIR prints it.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) ir: Ir,
    root: OpId,
    pub(crate) source: Arc<Source>,
}

/// Where a function is: the modules around it, outermost first, and then the function itself.
pub(crate) type Path = Vec<OpId>;

impl Module {
    /// Parses and verifies `text`. Errors call it `file_name`.
    pub fn parse(file_name: &str, text: impl Into<String>) -> Result<Self> {
        let source = Arc::new(Source { name: file_name.into(), text: text.into() });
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

    /// The types of the arguments of the function called `name`, or of the only one.
    pub fn inputs(&self, name: Option<&str>) -> Result<Vec<TensorType>> {
        let function = self.function(&self.find(name)?);
        interp::tensor_types(&self.ir, function.name, function.arguments)
    }

    /// Runs the function called `name`, or the only one, in plain loops. This is slow, and is the
    /// definition of what a compiled program has to give.
    pub fn interpret(&self, name: Option<&str>, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let function = self.function(&self.find(name)?);
        interp::interpret(&self.ir, function, arguments).map_err(|error| error.within(&self.source))
    }

    pub(crate) fn paths(&self) -> Vec<Path> {
        let (mut found, mut pending) = (Vec::new(), vec![vec![self.root]]);
        while let Some(path) = pending.pop() {
            let op = &self.ir[path[path.len() - 1]];
            if op.kind.holds_symbols() {
                let members = self.ir[op.regions[0]].ops.iter().rev();
                pending.extend(members.map(|&member| [&path[..], &[member]].concat()));
            } else if Function::of(&self.ir, op).is_some() {
                found.push(path);
            }
        }
        found
    }

    pub(crate) fn function(&self, path: &Path) -> Function<'_> {
        let function = path.last().and_then(|&id| Function::of(&self.ir, &self.ir[id]));
        function.expect("a path ends in a function")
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
