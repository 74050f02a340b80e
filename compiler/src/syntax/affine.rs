//! Parsing and printing affine maps.

use super::{Parser, Print, Text};
use crate::error::Result;
use crate::ir::{AffineExpr, AffineMap, Operator};

/// The most dimensions and symbols that a map may declare.
const MAX_INPUTS: usize = 128;

/// The names that a map declares, with what each stands for.
type Inputs<'a> = [(&'a str, AffineExpr)];

impl Parser<'_> {
    /// `(d0, d1)[s0] -> (d0 + s0)`.
    pub(super) fn affine_map(&mut self) -> Result<AffineMap> {
        let start = self.position();
        let dimensions = self.list("()", |p| p.word("a dimension's name"))?;
        let symbols =
            if self.at("[") { self.list("[]", |p| p.word("a symbol's name"))? } else { vec![] };
        if dimensions.len() + symbols.len() > MAX_INPUTS {
            return Err(self.error_from(start, format!("more than {MAX_INPUTS} inputs to a map")));
        }
        let mut inputs: Vec<_> =
            dimensions.iter().copied().zip((0..).map(AffineExpr::dimension)).collect();
        inputs.extend(symbols.iter().copied().zip((0..).map(AffineExpr::symbol)));
        if (1..inputs.len()).any(|i| inputs[..i].iter().any(|(name, _)| *name == inputs[i].0)) {
            return Err(self.error_from(start, "a name is declared twice"));
        }
        self.expect("->")?;
        let results =
            self.list("()", |p| p.sum(&inputs)).map_err(|e| e.at(self.span_from(start)))?;
        Ok(AffineMap { dimensions: dimensions.len(), symbols: symbols.len(), results })
    }

    fn sum(&mut self, inputs: &Inputs) -> Result<AffineExpr> {
        let mut sum = self.product(inputs)?;
        while let Some((_, sign)) = [("+", 1), ("-", -1)].into_iter().find(|(t, _)| self.eat(t)) {
            sum = sum.plus(sign, self.product(inputs)?)?;
        }
        Ok(sum)
    }

    fn product(&mut self, inputs: &Inputs) -> Result<AffineExpr> {
        let operators = [Operator::Mul, Operator::FloorDiv, Operator::CeilDiv, Operator::Mod];
        let mut product = self.factor(inputs)?;
        while let Some(&operator) = operators.iter().find(|o| self.eat(o.spelling())) {
            product = product.binary(operator, self.factor(inputs)?)?;
        }
        Ok(product)
    }

    fn factor(&mut self, inputs: &Inputs) -> Result<AffineExpr> {
        if self.at("(") {
            self.nested(|p| p.within("()", |p| p.sum(inputs)))
        } else if self.eat("-") {
            AffineExpr::constant(0).plus(-1, self.nested(|p| p.factor(inputs))?)
        } else if self.rest().starts_with(|c: char| c.is_ascii_digit()) {
            self.integer().map(AffineExpr::constant)
        } else {
            let input = inputs.iter().find(|(name, _)| self.eat(name));
            let (_, expression) = input.ok_or_else(|| self.expected("a dimension or a symbol"))?;
            Ok(expression.clone())
        }
    }
}

impl Print for AffineMap {
    fn print(&self, out: &mut Text) {
        out.alias("map", self.to_string());
    }
}
