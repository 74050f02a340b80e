//! The `tensor` ops that read or replace a part of a tensor.

use super::{Definition, Extent, OpKind, USUAL};
use crate::{
    Tensor, TensorType,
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
    pub offsets: Vec<Mixed>,
    pub sizes: Vec<Mixed>,
    pub strides: Vec<Mixed>,
}

const LISTS: [&str; 3] = ["static_offsets", "static_sizes", "static_strides"];

impl Slice {
    pub fn of(op: &Op) -> Self {
        let (source, part, tensors) = match op.kind {
            OpKind::InsertSlice => (op.operands[1], op.operands[0], 2),
            _ => (op.operands[0], op.results[0], 1),
        };
        let [offsets, sizes, strides] = op.mixed_after(tensors, LISTS);
        Self { source, part, offsets, sizes, strides }
    }

    /// The dimensions of the whole that the part has. It may lack some of size 1.
    pub fn kept(&self, ir: &Ir) -> Result<Vec<usize>> {
        let window: Vec<_> = self.sizes.iter().map(|size| size.dimension()).collect();
        Ok(ir.tensor(self.part)?.dimensions_in(&window))
    }

    /// Whether the slice only cuts off the end of each dimension.
    pub fn is_prefix(&self, ir: &Ir) -> bool {
        let all = |list: &[Mixed], value| list.iter().all(|&i| ir.as_static(i) == Some(value));
        let keeps_rank = ir.tensor(self.part).is_ok_and(|ty| ty.rank() == self.sizes.len());
        keeps_rank && all(&self.offsets, 0) && all(&self.strides, 1)
    }

    fn verify(ir: &Ir, op: &Op) -> Result<()> {
        let slice = Self::of(op);
        let (whole, part) = (ir.tensor(slice.source)?, ir.tensor(slice.part)?);
        let lengths = [&slice.offsets, &slice.sizes, &slice.strides].map(Vec::len);
        let complete = lengths == [whole.rank(); 3];
        ensure!(complete, "needs an offset, a size and a stride for each dimension of {whole:#}");
        let shape = slice.kept(ir)?.into_iter().map(|i| slice.sizes[i].dimension());
        let expected = TensorType::new(shape, whole.element);
        ensure!(part.unencoded() == expected, "gives {expected:#}, not {part:#}");
        Ok(())
    }
}

impl TensorType {
    /// Which dimensions of `window` this type has, when it may lack some of size 1.
    pub(crate) fn dimensions_in(&self, window: &[Option<usize>]) -> Vec<usize> {
        let mut kept = Vec::new();
        for (i, &size) in window.iter().enumerate() {
            let has_no_spare = i + self.rank() >= window.len() + kept.len();
            if size != Some(1) || has_no_spare || self.shape.get(kept.len()) == Some(&size) {
                kept.push(i);
            }
        }
        kept
    }
}

fn parse_lists(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    op.operands.push(p.value()?);
    LISTS.into_iter().try_fold(op, |op, name| Ok(op.with_mixed(name, &p.mixed_list()?)))
}

fn print_lists(p: &mut Printer, op: &Op) {
    let Slice { source, offsets, sizes, strides, .. } = Slice::of(op);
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
        let (source, sizes) = (frame.tensor(slice.source), frame.sizes(&slice.sizes)?);
        let mut out = Tensor::zeros(source.element(), &sizes)?;
        out.slice_from(source, &frame.sizes(&slice.offsets)?, &frame.sizes(&slice.strides)?)?;
        let shape: Vec<_> = slice.kept(frame.ir)?.into_iter().map(|i| sizes[i]).collect();
        Ok(vec![out.reshaped(&shape)?.into()])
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
            Some([Extent { operand: 0, dimension: Some(i) }, op.extent(slice.sizes[whole])?])
        };
        kept.filter_map(pair).collect()
    },
    shaped_like: |op| Some(op.operands[1]),
    evaluate: |frame, op| {
        let slice = Slice::of(op);
        let part = frame.tensor(slice.part).clone().reshaped(&frame.sizes(&slice.sizes)?)?;
        frame.update(slice.source, |whole| {
            whole.insert_from(&part, &frame.sizes(&slice.offsets)?, &frame.sizes(&slice.strides)?)
        })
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
        let sizes = self.as_typed(&ty.shape, sizes);
        let [zeros, ones] = [0, 1].map(|value| vec![Mixed::Static(value); sizes.len()]);
        let lists = LISTS.into_iter().zip([zeros, sizes, ones]);
        let op = Draft::new(OpKind::ExtractSlice, [source]).returning(ty);
        self.add(lists.fold(op, |op, (name, list)| op.with_mixed(name, &list)))
    }
}
