//! The `linalg` dialect's named ops. Each has `ins`, and one `outs` whose type its result has.

use super::{Definition, Extent, OpKind, USUAL, are_distinct_dimensions};
use crate::{
    data::Contraction,
    error::{Error, Result, ensure},
    ir::{AffineMap, Attribute, Builder, Draft, Ir, Op, Type, Value},
    syntax::{Parser, Printer, commas, emit},
};

/// `{attributes} ins(...) outs(...) -> type`, with `N` inputs.
const fn named<const N: usize>(name: &'static str) -> Definition {
    Definition {
        name,
        parse: |p, op| {
            let op = p.extra_attributes(op)?;
            let op = parse_operands::<N>(p, op)?;
            p.expect("->")?;
            p.type_of(op.operands[N])?;
            Ok(op)
        },
        print: |p, op| {
            p.extra_attributes(" ", op);
            print_operands(p, op);
            emit!(p, " -> ", p.ir.ty(op.results[0]));
        },
        shaped_like: |op| op.operands.last().copied(),
        ..USUAL
    }
}

fn parse_operands<const N: usize>(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    op.operands.extend(p.clause::<N>("ins")?);
    op.operands.extend(p.clause::<1>("outs")?);
    let ty = p.ir.tensor(op.operands[N])?.clone();
    Ok(op.returning(ty))
}

fn print_operands(p: &mut Printer, op: &Op) {
    let (inputs, output) = op.operands.split_at(op.operands.len() - 1);
    p.clause("ins", inputs);
    p.clause("outs", output);
}

pub(super) static FILL: Definition = Definition {
    verify: |ir, op| {
        ensure!(matches!(ir.ty(op.operands[0]), Type::Scalar(_)), "needs a scalar to fill with");
        Ok(())
    },
    evaluate: |frame, op| {
        frame.update(op.operands[1], |out| {
            out.fill(frame.scalar(op.operands[0]));
            Ok(())
        })
    },
    ..named::<1>("linalg.fill")
};

pub(super) static BROADCAST: Definition = Definition {
    inherent: &["dimensions"],
    parse: |p, op| {
        let op = parse_operands::<1>(p, op)?;
        let added = p.named_sizes("dimensions")?;
        p.extra_attributes(op.with("dimensions", Attribute::from_sizes(&added)))
    },
    print: |p, op| {
        print_operands(p, op);
        emit!(p, " dimensions = [", commas(op.attributes.integers("dimensions")), "]");
        p.extra_attributes(" ", op);
    },
    result_name: |_| Some("broadcasted".into()),
    verify: |ir, op| {
        let (input, out) = (ir.tensor(op.operands[0])?, ir.tensor(op.operands[1])?);
        let added = op.attributes.sizes("dimensions");
        ensure!(
            input.element == out.element
                && input.rank() + added.len() == out.rank()
                && are_distinct_dimensions(&added, out.rank()),
            "cannot make {out:#} by adding dimensions {added:?} to {input:#}"
        );
        Ok(())
    },
    equal_sizes: |ir, op| {
        let added = op.attributes.sizes("dimensions");
        let rank = ir.tensor(op.operands[1]).map_or(0, |out| out.rank());
        let all: Vec<_> = (0..rank).collect();
        let kept = (0..rank).filter(|dimension| !added.contains(dimension)).collect();
        sizes_of_loops(&[kept, all])
    },
    evaluate: |frame, op| {
        frame.update(op.operands[1], |out| {
            out.broadcast_from(frame.tensor(op.operands[0]), &op.attributes.sizes("dimensions"));
            Ok(())
        })
    },
    ..named::<1>("linalg.broadcast")
};

/// Pairs the dimensions of an op's first operands that one loop runs along.
pub(super) fn sizes_of_loops(loops: &[Vec<usize>]) -> Vec<[Extent; 2]> {
    let mut seen: Vec<(usize, Extent)> = Vec::new();
    let mut pairs = Vec::new();
    for (operand, loops) in loops.iter().enumerate() {
        for (dimension, &index) in loops.iter().enumerate() {
            let extent = Extent { operand, dimension: Some(dimension) };
            let earlier = seen.iter().filter(|(other, _)| *other == index);
            pairs.extend(earlier.map(|&(_, other)| [other, extent]));
            seen.push((index, extent));
        }
    }
    pairs
}

const fn contraction(name: &'static str) -> Definition {
    Definition {
        verify: |ir, op| {
            ensure!(
                op.attributes.get("indexing_maps").is_none(),
                "with `indexing_maps` is not supported"
            );
            let cast = op.attributes.get("cast");
            ensure!(matches!(cast, None | Some(Attribute::Cast { .. })), "has an invalid `cast`");
            Contraction::of(op)?.check_ranks(ir, op)
        },
        equal_sizes: |_, op| Contraction::of(op).map_or(vec![], |c| sizes_of_loops(&c.loops)),
        evaluate: |frame, op| {
            frame.update(op.operands[2], |out| {
                Contraction::of(op)?.accumulate([0, 1].map(|i| frame.tensor(op.operands[i])), out);
                Ok(())
            })
        },
        ..named::<2>(name)
    }
}

pub(super) static MATMUL: Definition = contraction("linalg.matmul");
pub(super) static MATMUL_TRANSPOSE_B: Definition = contraction("linalg.matmul_transpose_b");
pub(super) static MMT4D: Definition = contraction("linalg.mmt4d");

impl Contraction {
    /// The loops of an op that sums products. Its first three operands are those of the sum.
    pub fn of(op: &Op) -> Result<Self> {
        let (m, n, k) = (0, 1, 2);
        let loops = match op.kind {
            OpKind::Matmul => [vec![m, k], vec![k, n], vec![m, n]],
            OpKind::MatmulTransposeB => [vec![m, k], vec![n, k], vec![m, n]],
            OpKind::Mmt4d => Self::mmt4d().loops,
            _ => return Err(Error::new("is not a contraction")),
        };
        let unsigned = op.attributes.get("cast") == Some(&Attribute::Cast { unsigned: true });
        Ok(Self { loops, unsigned, round_each_step: false })
    }

    pub fn mmt4d() -> Self {
        let [m, n, k, m0, n0, k0] = [0, 1, 2, 3, 4, 5];
        let loops = [vec![m, k, m0, k0], vec![n, k, n0, k0], vec![m, n, m0, n0]];
        Self { loops, unsigned: false, round_each_step: false }
    }

    pub fn maps(&self) -> [AffineMap; 3] {
        self.loops.each_ref().map(|loops| AffineMap::projection(self.loop_count(), loops))
    }

    pub(super) fn check_ranks(&self, ir: &Ir, op: &Op) -> Result<()> {
        for (number, (&operand, loops)) in op.operands.iter().zip(&self.loops).enumerate() {
            let (ty, rank) = (ir.tensor(operand)?, loops.len());
            ensure!(ty.rank() == rank, "needs operand #{number} to have rank {rank}, found {ty:#}");
        }
        Ok(())
    }
}

impl Ir {
    /// The value and the destination of the `linalg.fill` that makes `tensor`.
    pub fn as_fill(&self, tensor: Value) -> Option<(Value, Value)> {
        self.defined_by(tensor, OpKind::Fill).map(|op| (op.operands[0], op.operands[1]))
    }
}

impl Builder<'_> {
    /// A named op, whose last operand is its `outs`.
    pub fn linalg(&mut self, op: Draft) -> Value {
        let types = op.operands.last().map(|&out| self.ty(out).clone()).into_iter().collect();
        self.add(Draft { types, ..op })
    }

    pub fn fill(&mut self, value: Value, out: Value) -> Value {
        self.linalg(Draft::new(OpKind::Fill, [value, out]))
    }
}
