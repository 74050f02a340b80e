//! `iree_codegen.ukernel.generic`: a call of a microkernel. Its operands are the `ins`, the `outs`,
//! and then the arguments that follow the buffers in the kernel's C signature.

use tilewright_spec::{Element, MatmulType, flags};

use super::{Definition, Extent, OpKind, USUAL, linalg::sizes_of_loops};
use crate::{
    ElementType::{self, I32, I64, Index},
    Scalar,
    data::{Contraction, Tiling, Transposes},
    error::{Error, Result, ensure},
    ir::{Attribute, Attributes, Builder, Draft, Ir, Op, Type, Value},
    syntax::{Quoted, emit},
};

/// What a call does, decoded from its flags.
#[derive(Clone, Debug)]
pub(crate) enum Call {
    Pack(Tiling, Scalar),
    Unpack(Tiling),
    Mmt4d(Mmt4d),
}

/// The variant of mmt4d that a program calls. The tile and the sizes are those of the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mmt4d {
    /// The element types.
    pub ty: MatmulType,
    /// Whether to add to the result instead of overwriting it.
    pub accumulate: bool,
    /// Whether to round a 16-bit result after every product instead of once.
    pub round_each_step: bool,
}

/// A kernel's name, and the arguments that it takes after its `ins` and its `outs`.
struct Signature {
    name: &'static str,
    inputs: usize,
    /// The operand, the dimension and the type of each size.
    sizes: &'static [(usize, usize, ElementType)],
    /// The types of what follows the sizes: a pack's padding, and the flags.
    rest: &'static [ElementType],
    strided_outer_dims: i64,
}

static MMT4D: Signature = Signature {
    name: "iree_uk_mmt4d",
    inputs: 2,
    sizes: &[(0, 0, Index), (1, 0, Index), (1, 1, Index), (0, 2, I32), (1, 2, I32), (1, 3, I32)],
    rest: &[I32],
    strided_outer_dims: 1,
};

static PACK: Signature = Signature {
    name: "iree_uk_pack",
    inputs: 1,
    sizes: &[
        (0, 0, Index),
        (0, 1, Index),
        (1, 0, Index),
        (1, 1, Index),
        (1, 2, Index),
        (1, 3, Index),
    ],
    rest: &[I64, I32],
    strided_outer_dims: 2,
};

static UNPACK: Signature = Signature {
    name: "iree_uk_unpack",
    inputs: 1,
    sizes: &[
        (0, 0, Index),
        (0, 1, Index),
        (0, 2, Index),
        (0, 3, Index),
        (1, 0, Index),
        (1, 1, Index),
    ],
    rest: &[I32],
    strided_outer_dims: 2,
};

impl Signature {
    fn named(name: &str) -> Result<&'static Self> {
        let found = [&MMT4D, &PACK, &UNPACK].into_iter().find(|known| known.name == name);
        found.ok_or_else(|| Error::new(format!("there is no microkernel `{name}`")))
    }

    fn of(op: &Op) -> &'static Self {
        let name = op.attributes.string("u_kernel_fn_name").unwrap_or_default();
        Self::named(name).expect("the parser and the builder name only known kernels")
    }
}

pub(super) static GENERIC: Definition = Definition {
    name: "iree_codegen.ukernel.generic",
    inherent: &["u_kernel_fn_name", "fn_def_attrs", "strided_outer_dims"],
    parse: |p, op| {
        let mut op = p.extra_attributes(op)?;
        let Signature { name, inputs, sizes, rest, .. } = Signature::named(&p.string()?)?;
        p.expect("ins")?;
        op.operands = p.within("()", |p| p.typed_values())?;
        ensure!(op.operands.len() == *inputs, "`{name}` takes {inputs} `ins`");
        op.operands.extend(p.clause::<1>("outs")?);
        let arguments = p.within("()", |p| p.typed_values())?;
        let expected = sizes.iter().map(|size| size.2).chain(rest.iter().copied()).map(Type::from);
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
        p.expect(",")?;
        p.expect("i32")?;
        Ok(finish(&p.ir, op, name, *inputs, strided))
    },
    print: |p, op| {
        let Signature { name, inputs, .. } = *Signature::of(op);
        p.extra_attributes(" ", op);
        emit!(p, " ", Quoted(name));
        p.clause("ins", &op.operands[..inputs]);
        p.clause("outs", &op.operands[inputs..=inputs]);
        p.clause("", &op.operands[inputs + 1..]);
        op.attributes.get("fn_def_attrs").inspect(|extra| emit!(p, " fn_def_attrs ", extra));
        emit!(p, " strided_outer_dims(", op.attributes.integers("strided_outer_dims")[0], ") -> ");
        p.types(&op.results);
    },
    verify: |ir, op| Call::of(ir, op).map(drop),
    equal_sizes: |_, op| {
        let signature = Signature::of(op);
        let pair = |(&(tensor, dimension, _), operand)| {
            [
                Extent { operand: tensor, dimension: Some(dimension) },
                Extent { operand, dimension: None },
            ]
        };
        let mut pairs: Vec<_> =
            signature.sizes.iter().zip(signature.inputs + 1..).map(pair).collect();
        if signature.name == MMT4D.name {
            pairs.extend(sizes_of_loops(&Contraction::mmt4d().loops));
        }
        pairs
    },
    shaped_like: |op| Some(op.operands[Signature::of(op).inputs]),
    evaluate: |frame, op| {
        let input = |i: usize| frame.tensor(op.operands[i]);
        let destination = op.operands[Signature::of(op).inputs];
        let mut results = frame.update(destination, |out| match Call::of(frame.ir, op)? {
            Call::Pack(tiling, padding) => tiling.pack(input(0), out, padding),
            Call::Unpack(tiling) => tiling.unpack(input(0), out),
            Call::Mmt4d(Mmt4d { accumulate, round_each_step, .. }) => {
                if !accumulate {
                    out.bytes_mut().fill(0);
                }
                Contraction { round_each_step, ..Contraction::mmt4d() }
                    .accumulate([input(0), input(1)], out);
                Ok(())
            }
        })?;
        results.push(Scalar::from_bits(I32, 0).into());
        Ok(results)
    },
    ..USUAL
};

/// Adds the attributes that every call has, and its results: the `outs` and a status.
fn finish(ir: &Ir, op: Draft, name: &str, inputs: usize, strided_outer_dims: i64) -> Draft {
    let out = ir.ty(op.operands[inputs]).clone();
    op.with("u_kernel_fn_name", Attribute::String(name.into()))
        .with("strided_outer_dims", Attribute::Integers(vec![strided_outer_dims]))
        .returning(out)
        .returning(I32)
}

/// The kernels' name for an element type.
pub(crate) fn kernel_element(element: ElementType) -> Option<Element> {
    Some(match element {
        ElementType::F32 => Element::F32,
        ElementType::F16 => Element::F16,
        ElementType::BF16 => Element::Bf16,
        ElementType::I32 => Element::S32,
        ElementType::I16 => Element::S16,
        ElementType::I8 => Element::S8,
        ElementType::I4 => Element::S4,
        ElementType::U4 => Element::U4,
        _ => return None,
    })
}

/// The kernels' name for the element types of a matmul, if it has a kernel.
pub(crate) fn matmul_type(elements: [ElementType; 3]) -> Option<MatmulType> {
    let [lhs, rhs, out] = elements.map(kernel_element);
    MatmulType::of([lhs?, rhs?, out?]).filter(|ty| MatmulType::IREE.contains(ty))
}

fn flag(bit: u32, set: bool) -> u32 {
    if set { bit } else { 0 }
}

impl Call {
    pub fn of(ir: &Ir, op: &Op) -> Result<Self> {
        let constant = |from_end: usize| {
            let value = ir.as_constant(op.operands[op.operands.len() - from_end]);
            value.map(Scalar::bits).ok_or_else(|| Error::new("needs constant flags and padding"))
        };
        let bits = constant(1)? as u32;
        let has = |flag| bits & flag != 0;
        let wrong_flags =
            || Error::new(format!("has flags {bits:#x}, which do not fit its operands"));
        let name = Signature::of(op).name;
        let call = if name == MMT4D.name {
            Contraction::mmt4d().check_ranks(ir, op)?;
            Self::Mmt4d(Mmt4d {
                ty: matmul_type([0, 1, 2].map(|i| ir.element(op.operands[i])))
                    .ok_or_else(wrong_flags)?,
                accumulate: has(flags::MMT4D_ACCUMULATE),
                round_each_step: !has(flags::MMT4D_SKIP_INTERMEDIATE_ROUNDINGS),
            })
        } else {
            let packs = name == PACK.name;
            let flat = ir.tensor(op.operands[usize::from(!packs)])?;
            let packed = ir.tensor(op.operands[usize::from(packs)])?;
            let (2, &[_, _, Some(a @ 1..), Some(b @ 1..)]) = (flat.rank(), &packed.shape[..])
            else {
                return Err(Error::new(
                    "needs a matrix, and four dimensions that end in a static tile",
                ));
            };
            let transposes = Transposes {
                outer: has(flags::TRANSPOSE_OUTER),
                inner: has(flags::TRANSPOSE_INNER),
            };
            let tiling = Tiling::of_matrix(transposes, [a, b]);
            tiling.check(flat, packed)?;
            match packs {
                true => Self::Pack(tiling, Scalar::from_bits(flat.element, constant(2)?)),
                false => Self::Unpack(tiling),
            }
        };
        let optional = flag(flags::MMT4D_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION, name == MMT4D.name);
        match call.flags(ir.element(op.operands[0])) == Some(bits | optional) {
            true => Ok(call),
            false => Err(wrong_flags()),
        }
    }

    /// The flag word of this call when its first operand holds `element`, if the ABI has one.
    fn flags(&self, element: ElementType) -> Option<u32> {
        Some(match self {
            Self::Pack(tiling, _) | Self::Unpack(tiling) => {
                let Transposes { outer, inner } = tiling.transposes()?;
                flags::PACK_TYPE.encode(kernel_element(element)?)?
                    | flag(flags::TRANSPOSE_OUTER, outer)
                    | flag(flags::TRANSPOSE_INNER, inner)
            }
            Self::Mmt4d(Mmt4d { ty, accumulate, round_each_step }) => {
                flags::MMT4D_TYPE.encode(*ty)?
                    | flags::MMT4D_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION
                    | flag(flags::MMT4D_ACCUMULATE, *accumulate)
                    | flag(flags::MMT4D_SKIP_INTERMEDIATE_ROUNDINGS, !round_each_step)
            }
        })
    }
}

impl Builder<'_> {
    /// Calls a kernel on `tensors`, its `ins` and `outs`, if the ABI can express that.
    pub fn call(&mut self, call: &Call, tensors: &[Value]) -> Result<Option<Value>> {
        let Some(flags) = call.flags(self.element(tensors[0])) else { return Ok(None) };
        let (signature, padding) = match call {
            Call::Pack(_, padding) => (&PACK, Some(padding.bits())),
            Call::Unpack(_) => (&UNPACK, None),
            Call::Mmt4d(_) => (&MMT4D, None),
        };
        let mut operands = tensors.to_vec();
        for &(operand, dimension, ty) in signature.sizes {
            let size = self.size(tensors[operand], dimension)?;
            operands.push(match (ty, size.fixed().map(i16::try_from)) {
                (Index, _) => self.index(size),
                // The ABI's tiles are below 2¹⁵.
                (_, Some(Ok(tile @ 1..))) => self.constant(Scalar::from_bits(ty, tile as u64)),
                _ => return Ok(None),
            });
        }
        for (bits, &ty) in padding.into_iter().chain([flags.into()]).zip(signature.rest) {
            operands.push(self.constant(Scalar::from_bits(ty, bits)));
        }
        let mut import = Attributes::default();
        import.set("hal.import.bitcode", Attribute::Scalar(Scalar::from_bits(ElementType::I1, 1)));
        import.set(
            "hal.import.fields",
            Attribute::Array(vec![Attribute::String("processor_data".into())]),
        );
        let op = Draft::new(OpKind::Ukernel, operands)
            .with("fn_def_attrs", Attribute::Dictionary(import));
        let op = finish(self, op, signature.name, signature.inputs, signature.strided_outer_dims);
        Ok(Some(self.add(op)))
    }
}
