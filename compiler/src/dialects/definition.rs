//! What there is to say about a kind of op, and the checks that follow from that.

use std::fmt;

use super::{OPAQUE_NAME, OpKind};
use crate::{
    error::{Error, Result, ensure},
    interp::{Datum, Frame},
    ir::{Draft, Ir, Mixed, Op, Value},
    syntax::{Parser, Printer},
};

/// Where an op may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Position {
    /// In a module.
    Global,
    /// In a function.
    Local,
    /// Anywhere in the region of an op of one of these kinds.
    Within(&'static [OpKind]),
    /// Last in the region of an op of one of these kinds, where it has to be.
    EndOf(&'static [OpKind]),
}

/// A size that one of an op's operands has or is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub operand: usize,
    /// A dimension of a tensor, or `None` for the value of an integer.
    pub dimension: Option<usize>,
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(dimension) = self.dimension {
            write!(f, "dimension {dimension} of ")?;
        }
        write!(f, "operand #{}", self.operand)
    }
}

/// Everything that the parser, the printer, the verifier and the interpreter know about an op.
pub(crate) struct Definition {
    pub name: &'static str,
    pub position: Position,
    /// The attributes that the op's own syntax shows.
    pub inherent: &'static [&'static str],
    /// The prefix that ops in this op's region print without.
    pub default_dialect: &'static str,
    /// What the generic form has to give, such as `tensor index* {} -> tensor`, where `{}` is a
    /// region. If this is empty, the op is read only in its own syntax.
    pub signature: &'static str,
    /// Makes an op in the generic form, which fits the signature, into what `parse` would give.
    pub adopt: fn(&Ir, Draft) -> Result<Draft>,
    /// Reads what follows the name. Later steps rely on the operands and results it gives.
    pub parse: fn(&mut Parser, Draft) -> Result<Draft>,
    pub print: fn(&mut Printer, &Op),
    /// What MLIR calls the result, if not by a number.
    pub result_name: fn(&Op) -> Option<String>,
    pub verify: fn(&Ir, &Op) -> Result<()>,
    /// The pairs of sizes that must be equal. The verifier checks those that are static, the
    /// interpreter and compiled programs the rest.
    pub equal_sizes: fn(&Ir, &Op) -> Vec<[Extent; 2]>,
    /// The operand whose shape the first result has.
    pub shaped_like: fn(&Op) -> Option<Value>,
    pub evaluate: fn(&Frame, &Op) -> Result<Vec<Datum>>,
}

/// What a definition does not say otherwise.
pub(super) const USUAL: Definition = Definition {
    name: "",
    position: Position::Local,
    inherent: &[],
    default_dialect: "",
    signature: "",
    adopt: |_, op| Ok(op),
    parse: |_, op| Ok(op),
    print: |_, _| {},
    result_name: |_| None,
    verify: |_, _| Ok(()),
    equal_sizes: |_, _| Vec::new(),
    shaped_like: |_| None,
    evaluate: |_, _| Ok(Vec::new()),
};

impl Op {
    pub fn name(&self) -> &'static str {
        match self.kind {
            OpKind::Scalar(op) => op.name(),
            kind => kind.definition().name,
        }
    }

    /// The operand that a dynamic `size` is.
    pub(super) fn extent(&self, size: Mixed) -> Option<Extent> {
        let operand = self.operands.iter().position(|&value| Some(value) == size.value())?;
        Some(Extent { operand, dimension: None })
    }

    /// Makes `error` a complaint about this op, worded as MLIR's are, unless it is already one
    /// about an op inside it.
    pub fn blame(&self, error: Error) -> Error {
        if error.span().is_some() {
            return error;
        }
        let name = self.attributes.string(OPAQUE_NAME).unwrap_or(self.name());
        Error::new(format!("'{name}' op {}", error.message())).at(self.span)
    }

    /// Checks [`Definition::equal_sizes`] wherever `size` knows both sides.
    pub fn check_sizes(
        &self,
        ir: &Ir,
        size: impl Fn(Value, Option<usize>) -> Option<i64>,
    ) -> Result<()> {
        let size = |extent: Extent| size(self.operands[extent.operand], extent.dimension);
        for [a, b] in (self.kind.definition().equal_sizes)(ir, self) {
            if let (Some(x), Some(y)) = (size(a), size(b)) {
                ensure!(x == y, "needs {a} ({x}) to equal {b} ({y})");
            }
        }
        Ok(())
    }
}
