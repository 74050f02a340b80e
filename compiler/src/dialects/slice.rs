//! The `tensor` ops that read or replace a part of a tensor.

use super::{Bounds, Definition, Extent, OpKind, USUAL};
use crate::{
    TensorType,
    error::{Result, ensure},
    ir::{Builder, Draft, Ir, Mixed, Op, Value},
    syntax::{Parser, Printer, commas, emit},
};

/// A typed view of `tensor.extract_slice` or `tensor.insert_slice`.
pub(crate) struct Slice {
    /// The whole tensor: what is sliced, or what the slice goes into.
    pub source: Value,
    /// The result of an extraction, or what is inserted.
    pub part: Value,
    pub bounds: Bounds,
}

const LISTS: [&str; 3] = ["static_offsets", "static_sizes", "static_strides"];

impl Slice {
    pub fn of(op: &Op) -> Self {
        let (source, part, tensors) = match op.kind {
            OpKind::InsertSlice => (op.operands[1], op.operands[0], 2),
            _ => (op.operands[0], op.results[0], 1),
        };
        let [offsets, sizes, strides] = op.mixed_after(tensors, LISTS);
        Self { source, part, bounds: Bounds { offsets, sizes, strides } }
    }

    /// The dimensions of the whole that the part has. It may lack some of size 1.
    pub fn kept(&self, ir: &Ir) -> Result<Vec<usize>> {
        Ok(ir.tensor(self.part)?.dimensions_in(&self.bounds.shape()))
    }

    /// A size of the part.
    pub fn size(&self, ir: &Ir, dimension: usize) -> Result<Mixed> {
        Ok(self.bounds.sizes[self.kept(ir)?[dimension]])
    }

    /// Whether the slice only cuts off the end of each dimension.
    pub fn is_prefix(&self, ir: &Ir) -> bool {
        let keeps_rank = ir.tensor(self.part).is_ok_and(|ty| ty.rank() == self.bounds.sizes.len());
        keeps_rank && self.bounds.is_prefix(ir)
    }

    fn verify(ir: &Ir, op: &Op) -> Result<()> {
        let slice = Self::of(op);
        let (whole, part) = (ir.tensor(slice.source)?, ir.tensor(slice.part)?);
        slice.bounds.check_rank(whole)?;
        let shape = slice.kept(ir)?.into_iter().map(|i| slice.bounds.sizes[i].dimension());
        let expected = TensorType::new(shape, whole.element);
        ensure!(part.unencoded() == expected, "gives {expected:#}, not {part:#}");
        Ok(())
    }
}

fn parse_lists(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    op.operands.push(p.value()?);
    LISTS.into_iter().try_fold(op, |op, name| Ok(op.with_mixed(name, &p.mixed_list()?)))
}

fn print_lists(p: &mut Printer, op: &Op) {
    let Slice { source, bounds: Bounds { offsets, sizes, strides }, .. } = Slice::of(op);
    emit!(p, " ", source, "[", commas(&offsets), "] [", commas(&sizes), "]");
    emit!(p, " [", commas(&strides), "]");
}

pub(super) static EXTRACT_SLICE: Definition = Definition {
    name: "tensor.extract_slice",
    inherent: &LISTS,
    signature: "tensor index* -> tensor",
    parse: |p, op| parse_lists(p, op).and_then(|op| p.conversion(op, "to")),
    print: |p, op| {
        print_lists(p, op);
        p.conversion(op, "to");
    },
    result_name: |_| Some("extracted_slice".into()),
    verify: Slice::verify,
    evaluate: |frame, op| {
        let slice = Slice::of(op);
        Ok(vec![
            slice.bounds.read(frame, frame.tensor(slice.source), &slice.kept(frame.ir)?)?.into(),
        ])
    },
    ..USUAL
};

pub(super) static INSERT_SLICE: Definition = Definition {
    name: "tensor.insert_slice",
    inherent: &LISTS,
    signature: "tensor tensor index* -> tensor",
    parse: |p, mut op| {
        op.operands.push(p.value()?);
        p.expect("into")?;
        parse_lists(p, op).and_then(|op| p.conversion(op, "into"))
    },
    print: |p, op| {
        emit!(p, " ", op.operands[0], " into");
        print_lists(p, op);
        p.conversion(op, "into");
    },
    result_name: |_| Some("inserted_slice".into()),
    verify: |ir, op| {
        let has_type = ir.ty(op.results[0]) == ir.ty(op.operands[1]);
        ensure!(has_type, "must have the type of its destination");
        Slice::verify(ir, op)
    },
    equal_sizes: |ir, op| {
        let slice = Slice::of(op);
        let kept = slice.kept(ir).unwrap_or_default().into_iter().enumerate();
        let pair = |(i, whole): (usize, usize)| {
            Some([Extent { operand: 0, dimension: Some(i) }, op.extent(slice.bounds.sizes[whole])?])
        };
        kept.filter_map(pair).collect()
    },
    shaped_like: |op| Some(op.operands[1]),
    evaluate: |frame, op| {
        let slice = Slice::of(op);
        let (kept, part) = (slice.kept(frame.ir)?, frame.tensor(slice.part));
        frame.update(slice.source, |whole| slice.bounds.write(frame, whole, &kept, part))
    },
    ..USUAL
};

pub(super) static EXTRACT: Definition = Definition {
    name: "tensor.extract",
    signature: "tensor index* -> scalar",
    parse: |p, mut op| {
        op.operands.push(p.value()?);
        op.operands.extend(p.list("[]", Parser::index)?);
        let op = p.extra_attributes(op)?;
        p.expect(":")?;
        p.type_of(op.operands[0])?;
        let element = p.ir.element(op.operands[0]);
        Ok(op.returning(element))
    },
    print: |p, op| {
        emit!(p, " ", op.operands[0], "[", commas(&op.operands[1..]), "]");
        p.extra_attributes(" ", op);
        emit!(p, " : ", p.ir.ty(op.operands[0]));
    },
    result_name: |_| Some("extracted".into()),
    verify: |ir, op| {
        let ty = ir.tensor(op.operands[0])?;
        ensure!(op.operands.len() == ty.rank() + 1, "needs an index for each dimension of {ty:#}");
        ensure!(ir.element(op.results[0]) == ty.element, "must give an element of {ty:#}");
        Ok(())
    },
    evaluate: |frame, op| {
        let indices: Vec<_> = op.operands[1..].iter().map(|&index| frame.scalar(index)).collect();
        Ok(vec![frame.tensor(op.operands[0]).extract(&indices)?.into()])
    },
    ..USUAL
};

impl Builder<'_> {
    /// The first `sizes` elements along each dimension, as a value of type `ty`.
    pub fn prefix(&mut self, source: Value, sizes: &[Mixed], ty: TensorType) -> Value {
        let bounds = Bounds::prefix(self.as_typed(&ty.shape, sizes));
        let lists = LISTS.into_iter().zip(bounds.lists());
        let op = Draft::new(OpKind::ExtractSlice, [source]).returning(ty);
        self.add(lists.fold(op, |op, (name, list)| op.with_mixed(name, list)))
    }
}
