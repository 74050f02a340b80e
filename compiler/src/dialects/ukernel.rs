//! `iree_codegen.ukernel.generic`: a call of a microkernel. Its operands are the `ins`, the `outs`,
//! and then the arguments that follow the buffers in the kernel's C signature.

use tilewright_encoding::Routine;
use tilewright_spec::flags;

use super::{Definition, Extent, Mmt4d, OpKind, USUAL, query};
use crate::{
    ElementType::{self, I1, I32, I64, Index},
    Scalar,
    data::{Contraction, ScalarOp, Tiling, Transposes, kernel_element, mmt4d_type},
    error::{Error, Result, ensure},
    ir::{Attribute, Attributes, Builder, Draft, Ir, Op, Type, Value},
    syntax::{commas, emit},
};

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
        let (mut import, string) = (Attributes::default(), |s: &str| Attribute::String(s.into()));
        if self == Self::Vmvx {
            import.set("vm.import.module", string("vmvx"));
        } else {
            import.set("hal.import.bitcode", Attribute::Scalar(Scalar::from_bits(I1, 1)));
            import.set("hal.import.fields", Attribute::Array(vec![string("processor_data")]));
        }
        Attribute::Dictionary(import)
    }
}

fn routine_named(name: &str) -> Result<(Linkage, &'static Routine)> {
    let found = [Linkage::Cpu, Linkage::Vmvx].into_iter().find_map(|linkage| {
        let (stem, all) = (
            name.strip_prefix(linkage.prefix())?,
            [&Routine::MMT4D, &Routine::PACK, &Routine::UNPACK],
        );
        Some((linkage, all.into_iter().find(|known| known.name == stem)?))
    });
    found.ok_or_else(|| Error::new(format!("there is no microkernel `{name}`")))
}

fn routine(op: &Op) -> &'static Routine {
    let name = op.attributes.string("u_kernel_fn_name").unwrap_or_default();
    routine_named(name).expect("the parser and the builder name only known kernels").1
}

/// The types of what follows a call's buffers: the sizes, a pack's padding, and the flags.
fn argument_types(routine: &Routine) -> impl Iterator<Item = ElementType> {
    let sizes = (0..routine.sizes.len()).map(|i| if i < routine.indices { Index } else { I32 });
    sizes.chain(routine.pads.then_some(I64)).chain([I32])
}

/// Adds the attributes that every call has, and its results: the `outs` and perhaps a status.
fn finish(ir: &Ir, op: Draft, routine: &Routine, linkage: Linkage, strides: i64) -> Draft {
    let out = ir.ty(op.operands[routine.inputs]).clone();
    let name = Attribute::String([linkage.prefix(), routine.name].concat());
    let op = op
        .with("u_kernel_fn_name", name)
        .with("strided_outer_dims", Attribute::Integers(vec![strides]));
    if linkage == Linkage::Cpu { op.returning(out).returning(I32) } else { op.returning(out) }
}

pub(super) static GENERIC: Definition = Definition {
    name: "iree_codegen.ukernel.generic",
    inherent: &["u_kernel_fn_name", "fn_def_attrs", "strided_outer_dims"],
    parse: |p, op| {
        let mut op = p.extra_attributes(op)?;
        let name = p.string()?;
        if name == query::NAME {
            return (query::CALL.parse)(p, Draft { kind: OpKind::QueryCall, ..op });
        }
        let (linkage, routine @ Routine { inputs, .. }) = routine_named(&name)?;
        p.expect("ins")?;
        op.operands = p.within("()", |p| p.typed_values())?;
        ensure!(op.operands.len() == *inputs, "`{name}` takes {inputs} `ins`");
        op.operands.extend(p.clause::<1>("outs")?);
        let arguments = p.within("()", |p| p.typed_values())?;
        let expected = argument_types(routine).map(Type::from);
        let fits = arguments.iter().map(|&value| p.ir.ty(value).clone()).eq(expected);
        ensure!(fits, "these are not the types of the arguments of `{name}`");
        op.operands.extend(arguments);
        if p.eat("fn_def_attrs") {
            op = op.with("fn_def_attrs", Attribute::Dictionary(p.dictionary()?));
        }
        p.expect("strided_outer_dims")?;
        let strided = p.within("()", |p| p.integer())?;
        p.expect("->")?;
        p.type_of(op.operands[*inputs])?;
        if linkage == Linkage::Cpu {
            p.expect(",")?;
            p.expect("i32")?;
        }
        Ok(finish(&p.ir, op, routine, linkage, strided))
    },
    print: |p, op| {
        let inputs = routine(op).inputs;
        p.extra_attributes(" ", op);
        emit!(p, " ", commas(op.attributes.get("u_kernel_fn_name")));
        p.clause("ins", &op.operands[..inputs]);
        p.clause("outs", &op.operands[inputs..=inputs]);
        p.clause("", &op.operands[inputs + 1..]);
        op.attributes.get("fn_def_attrs").inspect(|extra| emit!(p, " fn_def_attrs ", extra));
        emit!(p, " strided_outer_dims(", op.attributes.integers("strided_outer_dims")[0], ") -> ");
        p.types(&op.results);
    },
    verify: |ir, op| Call::of(ir, op).map(drop),
    equal_sizes: |_, op| {
        let signature = routine(op);
        let pair = |(&[tensor, dimension], operand): (&[usize; 2], _)| {
            [
                Extent { operand: tensor, dimension: Some(dimension) },
                Extent { operand, dimension: None },
            ]
        };
        let mut pairs: Vec<_> =
            signature.sizes.iter().zip(signature.inputs + 1..).map(pair).collect();
        if signature.name == Routine::MMT4D.name {
            pairs.extend(Contraction::like(OpKind::Mmt4d).equal_sizes());
        }
        pairs
    },
    shaped_like: |op| Some(op.operands[routine(op).inputs]),
    evaluate: |frame, op| {
        let input = |i: usize| frame.tensor(op.operands[i]);
        let destination = op.operands[routine(op).inputs];
        let mut results = frame.update(destination, |out| match Call::of(frame.ir, op)? {
            Call::Pack(tiling, padding) => {
                let padding = Scalar::from_bits(out.element(), frame.scalar(padding).bits());
                tiling.pack(input(0), out, padding)
            }
            Call::Unpack(tiling) => tiling.unpack(input(0), out),
            Call::Mmt4d(call) => {
                if !call.accumulate {
                    out.bytes_mut().fill(0);
                }
                call.contraction().accumulate([input(0), input(1)], out);
                Ok(())
            }
        })?;
        results.push(Scalar::zero(I32).into());
        Ok(results)
    },
    ..USUAL
};

impl Call {
    pub fn of(ir: &Ir, op: &Op) -> Result<Self> {
        let from_end = |count: usize| op.operands[op.operands.len() - count];
        let bits = ir.as_constant(from_end(1)).ok_or_else(|| Error::new("needs constant flags"))?;
        let bits = bits.bits() as u32;
        let has = |flag| bits & flag != 0;
        let wrong_flags =
            || Error::new(format!("has flags {bits:#x}, which do not fit its operands"));
        let name = routine(op).name;
        let call = if name == Routine::MMT4D.name {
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
            let packs = name == Routine::PACK.name;
            let flat = ir.tensor(op.operands[usize::from(!packs)])?;
            let packed = ir.tensor(op.operands[usize::from(packs)])?;
            ensure!(flat.rank() == 2, "needs a matrix, found {flat:#}");
            let transposes = Transposes {
                outer: has(flags::TRANSPOSE_OUTER),
                inner: has(flags::TRANSPOSE_INNER),
            };
            let tiling = Tiling::of_matrix(transposes);
            tiling.check(flat, packed)?;
            match packs {
                true => Self::Pack(tiling, from_end(2)),
                false => Self::Unpack(tiling),
            }
        };
        let optional = if name == Routine::MMT4D.name {
            flags::MMT4D_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION
        } else {
            0
        };
        match call.flags(ir.element(op.operands[0])) == Some(bits | optional) {
            true => Ok(call),
            false => Err(wrong_flags()),
        }
    }

    /// The flag word of this call when its first operand holds `element`, if the ABI has one.
    fn flags(&self, element: ElementType) -> Option<u32> {
        match *self {
            Self::Pack(ref tiling, _) | Self::Unpack(ref tiling) => {
                let Transposes { outer, inner } = tiling.transposes()?;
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
        let op = Draft::new(OpKind::Ukernel, operands).with("fn_def_attrs", linkage.import());
        let op = finish(self, op, signature, linkage, signature.strides as i64);
        Ok(Some(self.add(op)))
    }
}
