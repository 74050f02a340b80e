//! The ops that read or replace a part of a tensor, or of a binding.

use super::{Definition, Extent, op};
use crate::error::{Result, ensure, error};
use crate::ir::{Access, Builder, Draft, Ir, Mixed, Op, OpKind, TensorType, Value};

const LISTS: [&str; 3] = ["static_offsets", "static_sizes", "static_strides"];
const EXTRACT: &str = " {0}{list static_offsets} {list static_sizes} {list static_strides}{attributes} : {type 0} to {result}";
const INSERT: &str = " {0} into {1}{list static_offsets} {list static_sizes} {list static_strides}\
    {attributes} : {type 0} into {result}";

/// A typed view of `tensor.extract_slice` or `insert_slice`, or of a dispatch's load or store.
pub(crate) struct Slice {
    pub whole: Value,
    /// What is read, or what is written.
    pub part: Value,
    /// One for each dimension of the whole. A load or a store of all of it needs none.
    pub offsets: Vec<Mixed>,
    pub sizes: Vec<Mixed>,
    pub strides: Vec<Mixed>,
}

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    Some(match kind {
        OpKind::ExtractSlice => op("tensor index* -> tensor", EXTRACT).verify(Slice::verify),
        OpKind::InsertSlice => op("tensor tensor index* -> tensor", INSERT)
            .verify(|ir, op| op.check_destination(ir, 1).and(Slice::verify(ir, op)))
            .equal_sizes(equal_sizes)
            .shaped_like(|op| Some(op.operands[1])),
        _ => return None,
    })
}

fn equal_sizes(ir: &Ir, op: &Op) -> Vec<[Extent; 2]> {
    let slice = Slice::of(op);
    let pair = |(i, whole): (usize, usize)| {
        Some([Extent { operand: 0, dimension: Some(i) }, op.extent(slice.sizes[whole])?])
    };
    slice.kept(ir).into_iter().enumerate().filter_map(pair).collect()
}

impl Slice {
    pub fn of(op: &Op) -> Self {
        let writes = matches!(op.kind, OpKind::InsertSlice | OpKind::Store);
        let part = if writes { op.operands[0] } else { op.results[0] };
        let [offsets, sizes, strides] = op.mixed(1 + usize::from(writes), LISTS);
        Self { whole: op.operands[usize::from(writes)], part, offsets, sizes, strides }
    }

    /// The sizes of the part along each dimension of the whole, as far as they are static.
    fn window(&self, ir: &Ir) -> Vec<Option<usize>> {
        match ir.binding(self.whole) {
            Ok(binding) if self.sizes.is_empty() => binding.tensor.shape.clone(),
            _ => self.sizes.iter().map(|size| size.dimension()).collect(),
        }
    }

    /// The dimensions of the whole that the part has. It may lack some of size 1.
    pub fn kept(&self, ir: &Ir) -> Vec<usize> {
        let (window, shape) =
            (self.window(ir), ir.tensor(self.part).map_or(&[][..], |ty| &ty.shape));
        let mut kept = Vec::new();
        for (i, &size) in window.iter().enumerate() {
            let has_no_spare = i + shape.len() >= window.len() + kept.len();
            if size != Some(1) || has_no_spare || shape.get(kept.len()) == Some(&size) {
                kept.push(i);
            }
        }
        kept
    }

    /// A size of the part.
    pub fn size(&self, ir: &Ir, dimension: usize) -> Mixed {
        self.sizes[self.kept(ir)[dimension]]
    }

    /// Whether the slice only cuts off the end of each dimension.
    pub fn is_prefix(&self, ir: &Ir) -> bool {
        let all = |list: &[Mixed], value| list.iter().all(|&i| ir.as_static(i) == Some(value));
        self.kept(ir).len() == self.window(ir).len()
            && all(&self.offsets, 0)
            && all(&self.strides, 1)
    }

    pub(super) fn verify(ir: &Ir, op: &Op) -> Result<()> {
        let (slice, lengths) = (Self::of(op), LISTS.map(|name| op.attributes.integers(name).len()));
        let whole = ir.ty(slice.whole).shaped().ok_or_else(|| error!("needs a tensor"))?;
        let (part, binding) = (ir.tensor(slice.part)?, ir.binding(slice.whole).ok());
        let lists = [&slice.offsets, &slice.sizes, &slice.strides];
        let complete = lists.iter().all(|list| list.len() == whole.rank())
            || binding.is_some() && lengths == [0; 3];
        ensure!(complete, "needs an offset, a size and a stride for each dimension of {whole:#}");
        let window = slice.window(ir);
        let expected =
            TensorType::new(slice.kept(ir).into_iter().map(|i| window[i]), whole.element);
        let fits =
            expected == part.unencoded() || binding.is_some() && expected.is_compatible(part);
        ensure!(fits, "moves {expected:#}, not {part:#}");
        // IREE's own dispatches load a `writeonly` binding, to have a destination.
        let is_readonly = binding.is_some_and(|binding| binding.access == Access::ReadOnly);
        ensure!(op.kind != OpKind::Store || !is_readonly, "cannot store into a readonly tensor");
        // The spelling of 2020 leaves out a binding's dynamic sizes.
        let used = lists.into_iter().flatten().filter_map(|size| size.value()).count();
        match &op.operands[1 + usize::from(op.results != [slice.part]) + used..] {
            [] => Ok(()),
            dims => whole.with_dims(dims).map(drop),
        }
    }
}

impl Draft {
    /// Makes a slice, a load or a store move the first `sizes` elements along each dimension.
    pub fn prefix(self, sizes: &[Mixed]) -> Self {
        self.at(&vec![Mixed::Static(0); sizes.len()], sizes)
    }

    /// The same from `offsets` on.
    pub fn at(self, offsets: &[Mixed], sizes: &[Mixed]) -> Self {
        let strides = vec![Mixed::Static(1); sizes.len()];
        let lists = LISTS.into_iter().zip([offsets, sizes, &strides]);
        lists.fold(self, |op, (name, it)| op.with_mixed(name, it))
    }
}

impl Builder<'_> {
    /// A `tensor.insert_slice` that lacks only its result.
    pub fn insert(&mut self, op: Draft) -> Value {
        let ty = self.ty(op.operands[1]).clone();
        self.add(op.returning(ty))
    }

    /// The first `sizes` elements along each dimension, as a value of type `ty`.
    pub fn prefix(&mut self, source: Value, sizes: &[Mixed], ty: TensorType) -> Value {
        let sizes = self.as_typed(&ty.shape, sizes);
        self.add(Draft::new(OpKind::ExtractSlice, [source]).prefix(&sizes).returning(ty))
    }
}
