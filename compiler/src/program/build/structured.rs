//! Structured ops as dispatches of loops. An elementwise op is computed within its only user.

use std::collections::HashMap;

use super::Builder;
use super::nesting::{Nesting, Order};
use crate::data::{Node, Subscript};
use crate::dialects::Structured;
use crate::error::{Result, ensure};
use crate::ir::{Op, Value};
use crate::program::{Relation, Size, View};

/// The most nodes that a consumer takes over, so that a long chain is not copied at every link.
const MAX_INLINED: usize = 64;

impl Builder<'_> {
    pub(super) fn structured(&mut self, op: &Op, structured: &Structured) -> Result<Vec<View>> {
        let Structured { nest, inputs, outputs, captured } = structured;
        let operands = [&inputs[..], outputs].concat();
        let shapes: Vec<_> = operands.iter().map(|&operand| self.shape(operand)).collect();
        let order = Order::of(nest.loops, &nest.maps, &shapes, inputs.len());
        let mut nesting = Nesting::over(&order.shape);
        let reduces = order.rank < nest.loops;

        // Each operand without its fixed dimensions, and the loops that the others follow.
        let mut views = Vec::new();
        for (number, (&operand, map)) in operands.iter().zip(&nest.maps).enumerate() {
            let view = self.unfixed(operand, map, number >= inputs.len())?;
            let loops: Vec<_> = map.iter().filter_map(|subscript| subscript.as_loop()).collect();
            views.push((view, order.places(&loops)));
        }
        let mut arguments = HashMap::new();
        for (number, (start, loops)) in views.iter().enumerate().skip(inputs.len()) {
            let is_regular =
                loops.len() == order.rank && (0..order.rank).all(|i| loops.contains(&i));
            ensure!(
                is_regular,
                "can be compiled only if its results have the same loops, each once"
            );
            if reduces {
                let start = start.spread(self.sizes(), loops, &order.shape[..order.rank]);
                arguments.insert(number, self.carry(&mut nesting, &start));
            }
        }
        nesting.formula.results = nesting.append(&nest.body, |nesting, node| match node {
            Node::Argument(number) if let Some(&carried) = arguments.get(&number) => Ok(carried),
            Node::Argument(number) => {
                let (view, loops) = &views[number];
                self.inline(nesting, operands[number], loops)
                    .unwrap_or_else(|| Ok(self.read(nesting, view, loops)))
            }
            Node::Extract { captured: number, indices } => {
                let table = self.view(captured[number])?;
                Ok(if indices.is_empty() {
                    self.read(nesting, &table, &[])
                } else {
                    nesting.look_up(table, indices)
                })
            }
            Node::Index(index) => Ok(nesting.index(order.place[index])),
            _ => unreachable!("only these are leaves"),
        })?;

        let results = match nesting.formula.nodes[..] {
            // A transpose or a broadcast.
            [(Node::Argument(_), _)] if !reduces => vec![nesting.inputs.remove(0); outputs.len()],
            _ => {
                let is_joined = outputs.len() == 1 && self.values.joined.contains(&op.results[0]);
                if is_joined && !reduces && nest.maps[inputs.len()].len() == nest.loops {
                    self.values.recipes.insert(op.results[0], nesting.clone());
                }
                self.compute(nesting, order.rank)
            }
        };
        let restore = |(result, map): (View, &Vec<Subscript>)| {
            result.arranged(map.iter().map(|subscript| Some(order.place[subscript.as_loop()?])))
        };
        Ok(results.into_iter().zip(&nest.maps[inputs.len()..]).map(restore).collect())
    }

    /// `tensor` without the dimensions that `map` fixes. An output must have no other place there.
    fn unfixed(&mut self, tensor: Value, map: &[Subscript], is_output: bool) -> Result<View> {
        let mut view = self.view(tensor)?;
        for (dimension, subscript) in map.iter().enumerate().rev() {
            let Subscript::Fixed(position) = *subscript else { continue };
            let (size, stride) = (view.shape.remove(dimension), view.strides.remove(dimension));
            self.require(Relation::Within, (position + 1).into(), size)?;
            if is_output {
                self.require(Relation::Equal, Size::ONE, size)?;
            }
            let skipped = self.sizes().mul(stride, position.into());
            view.offset = self.sizes().add(view.offset, skipped);
        }
        Ok(view)
    }

    /// Computes the elements of `tensor` within `nesting`, if that computes none of them twice.
    fn inline(
        &mut self,
        nesting: &mut Nesting,
        tensor: Value,
        loops: &[usize],
    ) -> Option<Result<usize>> {
        let recipe = self.values.recipes.remove(&tensor)?;
        let is_once = self.values.uses.get(&tensor) == Some(&1)
            && loops.len() == recipe.shape.len()
            && (0..nesting.shape.len()).all(|i| loops.contains(&i));
        (is_once && recipe.formula.nodes.len() <= MAX_INLINED && !recipe.formula.checks())
            .then_some(())?;
        let results = nesting.append(&recipe.formula, |nesting, node| {
            Ok(match node {
                Node::Argument(input) => self.read(nesting, &recipe.inputs[input], loops),
                Node::Extract { captured, indices } => {
                    nesting.look_up(recipe.inputs[captured].clone(), indices)
                }
                Node::Index(index) => nesting.index(loops[index]),
                _ => unreachable!("only these are leaves"),
            })
        });
        Some(results.map(|results| results[0]))
    }
}
