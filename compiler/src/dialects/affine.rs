//! The `affine` dialect: arithmetic on sizes.

use super::{Definition, op};
use crate::error::{Error, Result, ensure, error};
use crate::ir::Value;
use crate::ir::{AffineExpr, AffineMap, Attribute, Builder, Draft, Ir, Mixed, Op, OpKind, Type};
use crate::syntax::{Parser, Printer, commas, emit};

/// An `affine.min` gives the least of its map's results, such as the size of a tile that may be the last.
pub(super) fn define(kind: OpKind) -> Option<Definition> {
    matches!(kind, OpKind::Apply | OpKind::AffineMin).then_some(())?;
    let apply = op("index* -> index", " {attribute map}{custom}{attributes}{gives index}");
    Some(apply.parse(parse).print(print).verify(|_, op| {
        let map = op.affine_map()?;
        let may_have_more = op.kind == OpKind::AffineMin && !map.results.is_empty();
        ensure!(map.results.len() == 1 || may_have_more, "needs a map with one result");
        ensure!(op.operands.len() == map.dimensions + map.symbols, "does not fit its map");
        Ok(())
    }))
}

fn parse(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    op.operands = p.list("()", Parser::index)?;
    if let Some(Attribute::Map(AffineMap { dimensions, .. })) = op.attributes.get("map") {
        ensure!(op.operands.len() == *dimensions, "the map takes {dimensions} dimensions");
    }
    if p.at("[") {
        op.operands.extend(p.list("[]", Parser::index)?);
    }
    Ok(op)
}

fn print(p: &mut Printer, op: &Op) {
    let (dimensions, symbols) = op.operands.split_at(op.affine_map().map_or(0, |it| it.dimensions));
    emit!(p, "(", commas(dimensions), ")");
    if !symbols.is_empty() {
        emit!(p, "[", commas(symbols), "]");
    }
}

impl Op {
    /// The map of an `affine.apply` or an `affine.min`.
    pub fn affine_map(&self) -> Result<&AffineMap> {
        match self.attributes.get("map") {
            Some(Attribute::Map(map)) => Ok(map),
            _ => Err(error!("has no affine map")),
        }
    }
}

impl AffineMap {
    /// The map from `symbols` symbols to `result`.
    pub fn of_symbols(symbols: usize, result: AffineExpr) -> Self {
        Self { dimensions: 0, symbols, results: vec![result] }
    }
}

impl Ir {
    /// `index` as an expression, looking `depth` applications deep. Any other value that it needs
    /// becomes a symbol, numbered by its place in `symbols`.
    fn expression(
        &self,
        index: Mixed,
        depth: usize,
        symbols: &mut Vec<Value>,
    ) -> Result<AffineExpr> {
        let value = match self.as_static(index).map_or(index, Mixed::Static) {
            Mixed::Static(constant) => return Ok(AffineExpr::constant(constant)),
            Mixed::Dynamic(value) => value,
        };
        if let Some(op) = self.defined_by(value, OpKind::Apply).filter(|_| depth > 0) {
            let operand = |&value| self.expression(Mixed::Dynamic(value), depth - 1, symbols);
            return op
                .affine_map()?
                .apply(&op.operands.iter().map(operand).collect::<Result<Vec<_>>>()?);
        }
        // A size is often asked for twice, and cancels out only if both count as one symbol.
        let query = |value| {
            let op = self.defined_by(value, OpKind::Dim)?;
            Some((op.operands[0], self.queried_dimension(op).ok()?))
        };
        let is_same = |&known: &Value| {
            known == value || query(known).is_some_and(|q| Some(q) == query(value))
        };
        let position = symbols.iter().position(is_same).unwrap_or_else(|| {
            symbols.push(value);
            symbols.len() - 1
        });
        Ok(AffineExpr::symbol(position))
    }

    /// The simplest application that equals this one: its constants and the applications that feed
    /// it are folded in, and each of its operands is a distinct symbol that it uses.
    pub fn compose(&self, map: &AffineMap, operands: &[Mixed]) -> Result<(AffineMap, Vec<Value>)> {
        let attempt = |depth| {
            let mut symbols = Vec::new();
            let operand = |&index| self.expression(index, depth, &mut symbols);
            let result = map.apply(&operands.iter().map(operand).collect::<Result<Vec<_>>>()?)?;
            let mut used = Vec::new();
            let mut renumbered = Vec::new();
            for (position, value) in symbols.into_iter().enumerate() {
                renumbered.push(AffineExpr::symbol(used.len()));
                used.extend(result.uses_symbol(position).then_some(value));
            }
            Ok((AffineMap::of_symbols(used.len(), result.substitute(&[], &renumbered)?), used))
        };
        // A long chain of applications stays a chain once its composition grows too large.
        attempt(1).or_else(|_: Error| attempt(0))
    }
}

impl Builder<'_> {
    /// An `affine.apply` exactly as given.
    pub fn raw_apply(&mut self, map: AffineMap, operands: Vec<Value>) -> Value {
        let op = Draft::new(OpKind::Apply, operands).with("map", Attribute::Map(map));
        self.add(op.returning(Type::INDEX))
    }

    /// The value of `map` at `operands`, with an op only if one is needed.
    pub fn apply(&mut self, map: &AffineMap, operands: &[Mixed]) -> Result<Mixed> {
        let (map, operands) = self.compose(map, operands)?;
        Ok(match map.results[0].as_constant() {
            Some(constant) => Mixed::Static(constant),
            None if map.results[0] == AffineExpr::symbol(0) => Mixed::Dynamic(operands[0]),
            None => Mixed::Dynamic(self.raw_apply(map, operands)),
        })
    }
}
