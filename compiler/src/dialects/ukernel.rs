//! `iree_codegen.ukernel.generic`: a call of a microkernel. Its operands are the `ins`, the `outs`,
//! and then the arguments that follow the buffers in the kernel's C signature.

use tilewright_encoding::Routine;
use tilewright_spec::flags;

use super::{Definition, Extent, Mmt4d, Query, op, query};
use crate::data::ElementType::{I1, I32, I64, Index};
use crate::data::{Contraction, ElementType, Scalar, ScalarOp, Tiling, kernel_element, mmt4d_type};
use crate::error::{Result, ensure, error};
use crate::ir::{Attribute, Attributes, Builder, Draft, Ir, Op, OpKind, Type, Value};
use crate::syntax::{Parser, Printer};

const NAME: &str = "u_kernel_fn_name";
const TEMPLATE: &str = "{attributes} {string u_kernel_fn_name}{custom}| fn_def_attrs {attribute fn_def_attrs}|\
    | strided_outer_dims({size strided_outer_dims})| -> {results}";

/// What a call does, decoded from its flags.
#[derive(Clone, Debug)]
pub(crate) enum Call {
    /// With an `i64` that holds the bits of the padding.
    Pack(Tiling, Value),
    Unpack(Tiling),
    Mmt4d(Mmt4d),
}

/// Who provides the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    /// A library with the C ABI, whose calls also give a status.
    Cpu,
    /// The module of IREE's virtual machine.
    Vmvx,
}

impl Linkage {
    fn prefix(self) -> &'static str {
        match self {
            Self::Cpu => "iree_uk_",
            Self::Vmvx => "vmvx.",
        }
    }

    /// The `fn_def_attrs` of a call.
    pub fn import(self) -> Attribute {
        let mut import = Attributes::default();
        if self == Self::Vmvx {
            import.set("vm.import.module", "vmvx".into());
        } else {
            import.set("hal.import.bitcode", Attribute::Scalar(Scalar::from_bits(I1, 1)));
            import.set("hal.import.fields", Attribute::Array(vec!["processor_data".into()]));
        }
        Attribute::Dictionary(import)
    }
}

fn routine_of(attributes: &Attributes) -> Result<(Linkage, &'static Routine)> {
    let (name, all) = (
        attributes.string(NAME).unwrap_or_default(),
        [&Routine::MMT4D, &Routine::PACK, &Routine::UNPACK],
    );
    let mut known =
        [Linkage::Cpu, Linkage::Vmvx].into_iter().flat_map(|linkage| all.map(|it| (linkage, it)));
    let found = known.find(|(linkage, it)| name.strip_prefix(linkage.prefix()) == Some(it.name));
    found.ok_or_else(|| error!("there is no microkernel `{name}`"))
}

fn routine(op: &Op) -> &'static Routine {
    routine_of(&op.attributes).expect("the parser and the builder name only known kernels").1
}

/// The types of what follows a call's buffers: the sizes, a pack's padding, and the flags.
fn argument_types(routine: &Routine) -> impl Iterator<Item = ElementType> {
    let sizes = (0..routine.sizes.len()).map(|i| if i < routine.indices { Index } else { I32 });
    sizes.chain(routine.pads.then_some(I64)).chain([I32])
}

/// The results of a call: its `outs`, and perhaps a status.
fn result_types(ir: &Ir, op: &Draft) -> Result<Vec<Type>> {
    let (linkage, routine) = routine_of(&op.attributes)?;
    let status = (linkage == Linkage::Cpu).then_some(I32.into());
    Ok([ir.ty(op.operands[routine.inputs]).clone()].into_iter().chain(status).collect())
}

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    let call = op("any* -> any*", TEMPLATE).parse(parse).print(print);
    Some(match kind {
        OpKind::Ukernel => call
            .verify(|ir, op| Call::of(ir, op).map(drop))
            .equal_sizes(equal_sizes)
            .shaped_like(|op| Some(op.operands[routine(op).inputs])),
        OpKind::QueryCall => call.verify(|ir, op| {
            ensure!(Query::of(ir, op).is_some(), "needs constant flags of a type and an operand");
            ensure!(ir.types(&op.results) == [Type::INDEX; 2], "must give two of `index`");
            Ok(())
        }),
        _ => return None,
    })
}

fn parse(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    op.operands = p.clause("ins")?;
    if op.attributes.string(NAME) == Some(query::NAME) {
        return Ok(Draft { kind: OpKind::QueryCall, ..op });
    }
    let (routine, outs) = (routine_of(&op.attributes)?.1, p.clause("outs")?);
    let arguments = p.within("()", Parser::typed_values)?;
    let fits = [op.operands.len(), outs.len()] == [routine.inputs, 1]
        && p.ir.types(&arguments).into_iter().eq(argument_types(routine).map(Type::from));
    ensure!(fits, "these are not the types of the arguments of {}", routine.name);
    op.operands.extend([outs, arguments].concat());
    Ok(op)
}

fn print(p: &mut Printer, op: &Op) {
    let inputs = if op.kind == OpKind::QueryCall { op.operands.len() } else { routine(op).inputs };
    p.clause("ins", &op.operands[..inputs]);
    if let [out, arguments @ ..] = &op.operands[inputs..] {
        p.clause("outs", &[*out]);
        p.clause("", arguments);
    }
}

fn equal_sizes(_: &Ir, op: &Op) -> Vec<[Extent; 2]> {
    let pair = |([tensor, i], operand): ([usize; 2], _)| {
        [Extent { operand: tensor, dimension: Some(i) }, Extent { operand, dimension: None }]
    };
    let mut pairs =
        Vec::from_iter(routine(op).sizes.into_iter().zip(routine(op).inputs + 1..).map(pair));
    if *routine(op) == Routine::MMT4D {
        pairs.extend(Contraction::like(OpKind::Mmt4d).equal_sizes());
    }
    pairs
}

impl Call {
    pub fn of(ir: &Ir, op: &Op) -> Result<Self> {
        let results = result_types(ir, &op.draft(op.operands.clone()))?;
        ensure!(ir.types(&op.results) == results, "must give its `outs`, and any status as an i32");
        let from_end = |count: usize| op.operands[op.operands.len() - count];
        let bits = ir.as_constant(from_end(1)).ok_or_else(|| error!("needs constant flags"))?;
        let bits = bits.bits() as u32;
        let has = |flag| bits & flag != 0;
        let wrong_flags = || error!("has flags {bits:#x}, which do not fit its operands");
        let is_mmt4d = *routine(op) == Routine::MMT4D;
        let call = if is_mmt4d {
            Contraction::like(OpKind::Mmt4d).check_ranks(ir, op)?;
            let call = Mmt4d {
                ty: flags::MMT4D_TYPE.decode(bits).ok_or_else(wrong_flags)?,
                accumulate: has(flags::MMT4D_ACCUMULATE),
                round_each_step: !has(flags::MMT4D_SKIP_INTERMEDIATE_ROUNDINGS),
            };
            let elements = [0, 1, 2].map(|i| ir.element(op.operands[i]));
            let ty = mmt4d_type(call.contraction().element_types(elements));
            ty.filter(|&ty| ty == call.ty).ok_or_else(wrong_flags)?;
            Self::Mmt4d(call)
        } else {
            let packs = *routine(op) == Routine::PACK;
            let flat = ir.tensor(op.operands[usize::from(!packs)])?;
            let packed = ir.tensor(op.operands[usize::from(packs)])?;
            ensure!(flat.rank() == 2, "needs a matrix, found {flat:#}");
            let tiling =
                Tiling::of_matrix([flags::TRANSPOSE_OUTER, flags::TRANSPOSE_INNER].map(has));
            tiling.check(flat, packed)?;
            if packs { Self::Pack(tiling, from_end(2)) } else { Self::Unpack(tiling) }
        };
        let optional = if is_mmt4d { flags::MMT4D_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION } else { 0 };
        let fits = call.flags(ir.element(op.operands[0])) == Some(bits | optional);
        fits.then_some(call).ok_or_else(wrong_flags)
    }

    /// The flag word of this call when its first operand holds `element`, if the ABI has one.
    fn flags(&self, element: ElementType) -> Option<u32> {
        match *self {
            Self::Pack(ref tiling, _) | Self::Unpack(ref tiling) => {
                let [outer, inner] = tiling.transposes()?;
                Routine::pack_flags(kernel_element(element)?, outer, inner)
            }
            Self::Mmt4d(call) => {
                Routine::mmt4d_flags(call.ty, call.accumulate, call.round_each_step)
            }
        }
    }
}

impl Builder<'_> {
    /// Calls a kernel on `tensors`, its `ins` and `outs`, if the ABI can express that.
    pub fn call(
        &mut self,
        linkage: Linkage,
        call: &Call,
        tensors: &[Value],
    ) -> Result<Option<Value>> {
        let Some(flags) = call.flags(self.element(tensors[0])) else { return Ok(None) };
        let (signature, padding) = match call {
            Call::Pack(_, padding) => (&Routine::PACK, Some(*padding)),
            Call::Unpack(_) => (&Routine::UNPACK, None),
            Call::Mmt4d(_) => (&Routine::MMT4D, None),
        };
        let mut operands = tensors.to_vec();
        for ([operand, dimension], ty) in signature.sizes.into_iter().zip(argument_types(signature))
        {
            let size = self.size(tensors[operand], dimension)?;
            operands.push(match (ty, size.fixed().map(i16::try_from)) {
                (Index, _) => self.index(size),
                // The ABI's tiles are below 2¹⁵.
                (_, Some(Ok(tile @ 1..))) => self.constant(Scalar::from_bits(ty, tile as u64)),
                (_, Some(_)) => return Ok(None),
                (_, None) => {
                    let size = self.index(size);
                    self.scalar(ScalarOp::IndexCast, &[size], ty)
                }
            });
        }
        operands.extend(padding);
        operands.push(self.constant(Scalar::from_bits(I32, flags.into())));
        let op = Draft::new(OpKind::Ukernel, operands)
            .with(NAME, Attribute::String([linkage.prefix(), signature.name].concat()))
            .with("fn_def_attrs", linkage.import())
            .with("strided_outer_dims", Attribute::from_size(signature.strides));
        Ok(Some(self.add(Draft { types: result_types(self, &op)?, ..op })))
    }
}
