//! Loads and stores: how the body of a dispatch reaches the tensors that are bound to it.

use crate::{
    TensorType,
    dialects::{Bounds, Definition, OpKind, USUAL},
    error::{Result, ensure},
    ir::{Access, Attribute, Binding, Builder, Draft, Ir, Mixed, Op, Type, Value},
    syntax::{Parser, Printer, commas, emit},
};

/// A typed view of a load or a store.
#[derive(Clone)]
pub(crate) struct Transfer {
    pub binding: Value,
    /// The binding's dynamic sizes, which the 2020 spelling leaves out.
    pub dims: Vec<Value>,
    pub bounds: Bounds,
    /// What a store writes.
    pub stored: Option<Value>,
}

const LISTS: [&str; 4] = ["offsets", "sizes", "strides", "dims"];

impl Transfer {
    pub fn of(op: &Op) -> Self {
        let [offsets, sizes, strides, dims] = op.mixed(LISTS);
        let dims = dims.into_iter().filter_map(Mixed::value).collect();
        let stored = op.operands.last().copied().filter(|_| op.kind == OpKind::Store);
        Self { binding: op.operands[0], dims, bounds: Bounds { offsets, sizes, strides }, stored }
    }

    fn draft(self) -> Draft {
        let kind = if self.stored.is_some() { OpKind::Store } else { OpKind::Load };
        let dims: Vec<_> = self.dims.into_iter().map(Mixed::Dynamic).collect();
        let lists = LISTS.into_iter().zip(self.bounds.lists().into_iter().chain([&dims[..]]));
        let op = Draft::new(kind, [self.binding]);
        let mut op = lists.fold(op, |op, (name, list)| op.with_mixed(name, list));
        op.operands.extend(self.stored);
        op
    }

    /// `%binding, offsets = [...], sizes = [...], strides = [...] :`, where lists may be left out.
    fn parse(p: &mut Parser, stored: Option<Value>) -> Result<Self> {
        let binding = p.value()?;
        let mut lists = [const { Vec::new() }; 3];
        if p.at(",") {
            for (name, list) in LISTS.into_iter().zip(&mut lists) {
                [",", name, "="].into_iter().try_for_each(|token| p.expect(token))?;
                *list = p.mixed_list()?;
            }
        }
        p.expect(":")?;
        let [offsets, sizes, strides] = lists;
        Ok(Self { binding, dims: Vec::new(), bounds: Bounds { offsets, sizes, strides }, stored })
    }

    fn print(&self, p: &mut Printer) {
        emit!(p, " ", self.binding);
        for (name, list) in LISTS.into_iter().zip(self.bounds.lists()) {
            emit!(p, ", ", name, " = [", commas(list), "]");
        }
        emit!(p, " : ");
    }

    /// Checks the window against the tensor that is loaded or stored, and gives the dimensions of
    /// the window that the tensor has: it may lack some of size 1.
    pub fn kept_dimensions(&self, ir: &Ir, tensor: Value) -> Result<Vec<usize>> {
        let (bound, ty) = (&ir.binding(self.binding)?.tensor, ir.tensor(tensor)?);
        let mut window = bound.shape.clone();
        if self.bounds.lists().iter().any(|list| !list.is_empty()) {
            self.bounds.check_rank(bound)?;
            window = self.bounds.shape();
        }
        let kept = ty.dimensions_in(&window);
        let expected = TensorType::new(kept.iter().map(|&i| window[i]), bound.element);
        ensure!(expected.is_compatible(ty), "moves {expected:#}, not {ty:#}");
        Ok(kept)
    }

    fn verify(ir: &Ir, op: &Op) -> Result<()> {
        let transfer = Self::of(op);
        let Binding { access, tensor } = ir.binding(transfer.binding)?;
        // IREE's own dispatches load a `writeonly` binding, to have a destination.
        let is_allowed = transfer.stored.is_none() || *access != Access::ReadOnly;
        ensure!(is_allowed, "cannot store into a readonly tensor");
        if !transfer.dims.is_empty() {
            tensor.with_dims(&transfer.dims)?;
        }
        transfer.kept_dimensions(ir, transfer.stored.unwrap_or_else(|| op.results[0])).map(drop)
    }
}

pub(crate) static LOAD: Definition = Definition {
    name: "flow.dispatch.tensor.load",
    inherent: &LISTS,
    parse: |p, _| {
        let mut load = Transfer::parse(p, None)?;
        load.dims = p.type_and_dims(load.binding)?;
        p.expect("->")?;
        Ok(load.draft().returning(p.tensor_type()?))
    },
    print: |p, op| {
        let load = Transfer::of(op);
        load.print(p);
        p.type_and_dims(load.binding, &load.dims);
        emit!(p, " -> ", p.ir.ty(op.results[0]));
    },
    verify: Transfer::verify,
    evaluate: |frame, op| {
        let load = Transfer::of(op);
        let bound = frame.datum(load.binding).memory().borrow();
        let kept = load.kept_dimensions(frame.ir, op.results[0])?;
        Ok(vec![load.bounds.read(frame, &bound, &kept)?.into()])
    },
    ..USUAL
};

pub(crate) static STORE: Definition = Definition {
    name: "flow.dispatch.tensor.store",
    inherent: &LISTS,
    parse: |p, _| {
        let stored = p.value()?;
        p.expect(",")?;
        let mut store = Transfer::parse(p, Some(stored))?;
        p.type_of(stored)?;
        p.expect("->")?;
        store.dims = p.type_and_dims(store.binding)?;
        Ok(store.draft())
    },
    print: |p, op| {
        let store = Transfer::of(op);
        emit!(p, " ", commas(store.stored), ",");
        store.print(p);
        p.types(store.stored.as_slice());
        emit!(p, " -> ");
        p.type_and_dims(store.binding, &store.dims);
    },
    verify: Transfer::verify,
    evaluate: |frame, op| {
        let (store, stored) = (Transfer::of(op), op.operands[op.operands.len() - 1]);
        let mut bound = frame.datum(store.binding).memory().borrow_mut();
        let kept = store.kept_dimensions(frame.ir, stored)?;
        store.bounds.write(frame, &mut bound, &kept, frame.tensor(stored))?;
        Ok(Vec::new())
    },
    ..USUAL
};

pub(crate) static TIE_SHAPE: Definition = Definition {
    name: "flow.dispatch.tie_shape",
    parse: |p, op| {
        let binding = p.value()?;
        p.expect(":")?;
        let operands = [vec![binding], p.type_and_dims(binding)?].concat();
        Ok(Draft { operands, ..op }.returning(p.ir.ty(binding).clone()))
    },
    print: |p, op| {
        emit!(p, " ", op.operands[0], " : ");
        p.type_and_dims(op.operands[0], &op.operands[1..]);
    },
    verify: |ir, op| ir.binding(op.operands[0])?.tensor.with_dims(&op.operands[1..]).map(drop),
    evaluate: |frame, op| {
        let ty = &frame.ir.binding(op.operands[0])?.tensor;
        let tied = frame.sizes(&ty.with_dims(&op.operands[1..])?)?;
        let bound = frame.datum(op.operands[0]).memory().borrow();
        ensure!(bound.shape() == tied, "gives sizes {tied:?} to {:#}", bound.ty());
        Ok(vec![frame.datum(op.operands[0]).clone()])
    },
    ..USUAL
};

pub(crate) static ORDINAL: Definition = Definition {
    name: "flow.dispatch.workload.ordinal",
    inherent: &["ordinal"],
    parse: |p, op| {
        let op = Draft { operands: vec![p.index()?], ..op };
        p.expect(",")?;
        let ordinal = Attribute::from_sizes(&[p.size()?]);
        p.index_result(op.with("ordinal", ordinal))
    },
    print: |p, op| {
        emit!(p, " ", op.operands[0], ", ", commas(op.attributes.integers("ordinal")), " : index");
    },
    evaluate: |frame, op| Ok(vec![frame.datum(op.operands[0]).clone()]),
    ..USUAL
};

impl Builder<'_> {
    /// Appends a load, whose result has the type `loaded`, or else a store.
    pub fn transfer(&mut self, transfer: Transfer, loaded: Option<TensorType>) -> Vec<Value> {
        let types = loaded.into_iter().map(Type::from).collect();
        self.add_all(Draft { types, ..transfer.draft() })
    }
}
