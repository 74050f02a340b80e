//! What there is to say about a kind of op, and the checks that follow from that.

use std::fmt;

use crate::error::{Result, ensure};
use crate::ir::{Attribute, Draft, Ir, Mixed, Op, OpKind, Type, Value};
use crate::syntax::{Parser, Printer};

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

macro_rules! definition {
    ($($(#[$doc:meta])* $field:ident: $ty:ty = $usual:expr,)*) => {
        /// All that the parser, the printer and the verifier know of an op. Each field has a setter.
        #[derive(Clone, Copy)]
        pub(crate) struct Definition {
            /// Its operands, any region, and its results, as in `tensor index* {} -> tensor`.
            pub signature: &'static str,
            /// [What follows its name](super::template).
            pub template: &'static str,
            $($(#[$doc])* pub $field: $ty,)*
        }

        pub(crate) fn op(signature: &'static str, template: &'static str) -> Definition {
            Definition { signature, template, $($field: $usual,)* }
        }

        impl Definition {
            $(pub fn $field(self, $field: $ty) -> Self { Self { $field, ..self } })*
        }
    };
}

definition! {
    position: Position = Position::Local,
    has_generic_form: bool = true,
    /// What reads and prints the template's `{custom}`, and the attributes that this shows.
    parse: fn(&mut Parser, Draft) -> Result<Draft> = |_, op| Ok(op),
    print: fn(&mut Printer, &Op) = |_, _| {},
    shows: &'static [&'static str] = &[],
    /// Completes an op that fits the signature, in whichever form it was read.
    finish: fn(&Ir, Draft) -> Result<Draft> = |_, op| Ok(op),
    verify: fn(&Ir, &Op) -> Result<()> = |_, _| Ok(()),
    /// The pairs of sizes that must be equal. The verifier checks those that are static, the
    /// interpreter and compiled programs the rest.
    equal_sizes: fn(&Ir, &Op) -> Vec<[Extent; 2]> = |_, _| Vec::new(),
    /// The operand whose shape the first result has.
    shaped_like: fn(&Op) -> Option<Value> = |_| None,
}

impl Definition {
    /// Whether the op's own syntax sets and shows this attribute.
    pub fn is_inherent(&self, name: &str) -> bool {
        name.starts_with('<')
            || self.shows.contains(&name)
            || self.template.contains(&format!(" {name}}}"))
    }

    pub fn fits(&self, ir: &Ir, op: &Draft) -> bool {
        let (operands, results) = self.signature.split_once("->").unwrap_or_default();
        let (operands, regions) = operands.split_once('{').unwrap_or((operands, ""));
        are(operands, &ir.types(&op.operands))
            && are(results, &op.types)
            && (regions.contains('*') || op.regions.len() == regions.matches('}').count())
    }

    /// Checks and completes an op whose text has been read.
    pub fn complete(&self, ir: &Ir, op: Draft) -> Result<Draft> {
        let found = || Attribute::Function([ir.types(&op.operands), op.types.clone()]);
        ensure!(self.fits(ir, &op), "expected the types `{}`, found `{}`", self.signature, found());
        (self.finish)(ir, op)
    }

    /// Makes an op in the generic form into what its own syntax would have given.
    pub fn adopt(&self, ir: &Ir, mut op: Draft) -> Result<Draft> {
        ensure!(self.has_generic_form, "`{}` is not supported in the generic form", op.kind.name());
        // These only repeat what the operands and the op's name say, as does a named linalg op's region.
        for name in
            ["operandSegmentSizes", "operand_segment_sizes", "linalg.memoized_indexing_maps"]
        {
            op.attributes.remove(name);
        }
        if op.kind.name().starts_with("linalg.") && !self.signature.contains("{}") {
            op.regions.clear();
        }
        for (name, _) in op.attributes.entries().iter().filter(|(name, _)| self.is_inherent(name)) {
            let is_valid = |&index: &i64| index >= 0 || index == Mixed::DYNAMIC;
            ensure!(op.attributes.integers(name).iter().all(is_valid), "`{name}` is negative");
        }
        self.complete(ir, op)
    }
}

/// Whether `types` are what one side of a signature asks for.
fn are(words: &str, types: &[Type]) -> bool {
    let mut types = types.iter().peekable();
    let all_found = words.split_whitespace().all(|word| {
        let is_one = |ty: &&Type| match (word.trim_end_matches('*'), ty) {
            ("any", _) | ("tensor", Type::Tensor(_)) | ("scalar", Type::Scalar(_)) => true,
            ("binding", Type::Binding(_)) => true,
            (name, Type::Scalar(element)) => element.to_string() == name,
            _ => false,
        };
        while word.ends_with('*') && types.next_if(is_one).is_some() {}
        word.ends_with('*') || types.next_if(is_one).is_some()
    });
    all_found && types.next().is_none()
}

impl Op {
    /// Checks that the result has the type of the operand that it starts from.
    pub(super) fn check_destination(&self, ir: &Ir, operand: usize) -> Result<()> {
        let has_type = ir.ty(self.results[0]) == ir.ty(self.operands[operand]);
        ensure!(has_type, "must have the type of its destination");
        Ok(())
    }

    /// The operand that a dynamic `size` is.
    pub(super) fn extent(&self, size: Mixed) -> Option<Extent> {
        let operand = self.operands.iter().position(|&value| Some(value) == size.value())?;
        Some(Extent { operand, dimension: None })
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
