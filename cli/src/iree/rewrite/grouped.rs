//! Finds constant weights that are 4-bit codes with a scale for each group, and packs them for our
//! quantized kernels.

use tilewright_ffi::Operation;
use tilewright_matmul::{QuantizedLayout, RhsLayout};
use tilewright_spec::MatmulType;
use tilewright_spec::quantization::{Bits, Offset, Quantization, RUN, Scale};

use super::axes::Axes;
use super::emit::{Builder, Output, Size};
use super::facts::{self, DEQUANTIZE, RESHAPES};
use super::linalg::{Access, elementwise};
use super::text::{Module, Op, Type, Value};
use super::{Context, Reason, matmul};

/// `(code − zero point) × scale`, in loops over the columns, their groups and a group's codes.
pub struct Grouped {
    codes: Access,
    /// What makes a code unsigned, if it is not.
    lift: u8,
    scales: Access,
    zero_points: ZeroPoints,
    shape: [usize; 3],
}

enum ZeroPoints {
    /// That of the lifted codes.
    Same(u8),
    /// Unsigned integers of four bits.
    Each(Access),
}

impl Grouped {
    /// What an RHS of K×N is made from, if it is such weights with each column contiguous.
    pub fn of(cx: &Context, rhs: &Access, axes: &Axes, [k, n]: [usize; 2]) -> Option<Self> {
        let loops = rhs.long().map(|it| rhs.plain(it)).collect::<Option<Vec<_>>>()?;
        let mut op = cx.module.producer(&rhs.value.name)?;
        while RESHAPES.contains(&op.name) {
            op = cx.module.producer(op.operands[0])?;
        }
        let accesses = elementwise(op)?;
        let out = accesses.last()?;
        let &[Some(columns), Some(groups), Some(len)] = &out.value.ty.shape[..] else {
            return None;
        };
        let found = Self::read(cx.module, op, &accesses, [columns, groups, len])?;
        let is_for_groups = |it: &Access| it.indices.concat().iter().all(|term| term.0 < 2);
        let is_regular = loops == [&axes.n[..], &axes.k].concat()
            && [n, k] == [columns, groups * len]
            && len.is_multiple_of(RUN)
            && (0..3).all(|it| out.plain(it) == Some(it) && found.codes.dimension(it) == Some(it))
            && is_for_groups(&found.scales)
            && found.scales.value.ty.element == "f32"
            && !matches!(&found.zero_points, ZeroPoints::Each(it) if !is_for_groups(it));
        is_regular.then_some(found)
    }

    fn read(module: &Module, op: &Op, accesses: &[Access], shape: [usize; 3]) -> Option<Self> {
        if op.name == DEQUANTIZE {
            let has = |text| op.attribute(text, '>').is_some();
            let zero_points = match accesses {
                [_, _, _] => ZeroPoints::Same(0),
                [_, _, each, _] if has("zp_unsigned") => ZeroPoints::Each(each.clone()),
                _ => return None,
            };
            let (codes, scales) = (accesses[0].clone(), accesses[1].clone());
            let is_bytes = accesses
                .iter()
                .step_by(2)
                .all(|it| it.value.ty.is_float() || it.value.ty.bits() == 8);
            let has_nibbles = is_bytes && has("input_unsigned") && has("quant_max = 15 :");
            return has_nibbles.then_some(Self { codes, lift: 0, scales, zero_points, shape });
        }
        let named = |name, kind: &str| {
            module.producer(name).filter(|it| it.name == kind).map(|it| &it.operands)
        };
        let input = |name| {
            Some(
                accesses[..accesses.len() - 1]
                    .get(op.arguments.iter().position(|&it| it == name)?)?
                    .clone(),
            )
        };
        let nibbles =
            |name, kind| input(named(name, kind)?[0]).filter(|it| it.value.ty.element == "i4");
        let factors = named(module.yielded(op)?, "arith.mulf")?;
        let (centred, scales) = [[0, 1], [1, 0]]
            .into_iter()
            .find_map(|[a, b]| Some((factors[a], input(factors[b])?)))?;
        let (code, zero) =
            named(centred, "arith.subf").map_or((centred, None), |it| (it[0], Some(it[1])));
        let (codes, lift) = [("arith.uitofp", 0), ("arith.sitofp", 8)]
            .into_iter()
            .find_map(|(kind, lift)| Some((nibbles(code, kind)?, lift)))?;
        let zero_points = match zero.map_or(Some(0.0), |it| module.number(it)) {
            Some(number) => {
                ZeroPoints::Same((0..16).find(|&it| f64::from(it) == number + f64::from(lift))?)
            }
            None => ZeroPoints::Each(nibbles(zero?, "arith.uitofp").filter(|_| lift == 0)?),
        };
        Some(Self { codes, lift, scales, zero_points, shape })
    }

    pub fn pack(&self, cx: &Context, builder: &mut Builder) -> Result<(Value, RhsLayout), Reason> {
        let [n, groups, group] = self.shape;
        let offset = if matches!(self.zero_points, ZeroPoints::Same(8)) {
            Offset::None
        } else {
            Offset::ZeroPoint
        };
        let format = Quantization { bits: Bits::Four, group, scale: Scale::F32, offset }.into();
        let layout = QuantizedLayout::new(cx.target, format, groups * group, n)
            .ok()
            .filter(|_| cx.has_quantized_kernels());
        let layout = layout.ok_or("the library has no quantized kernel for this CPU")?;
        let each = if let ZeroPoints::Each(it) = &self.zero_points { Some(it) } else { None };
        let names =
            [&self.codes, &self.scales].into_iter().chain(each).map(|it| &it.value.name[..]);
        let packed = builder.once(facts::recipe(cx.module, names), |builder| {
            let sizes = self.shape.map(|it| builder.index(it));
            let codes = self.pairs(builder, &sizes);
            let scales = builder.map(&[&self.scales], &sizes[..2], "f32", "");
            let zero_points = match &self.zero_points {
                ZeroPoints::Each(it) if it.value.ty.bits() == 8 => {
                    builder.map(&[it], &sizes[..2], "i8", "")
                }
                ZeroPoints::Each(it) => {
                    builder.map(&[it], &sizes[..2], "i8", "%y = arith.extui %x0 : i4 to i8")
                }
                ZeroPoints::Same(it) => builder.map(
                    &[&self.scales],
                    &sizes[..2],
                    "i8",
                    &format!("%y = arith.constant {it} : i8"),
                ),
            };
            let zero_points = in_pairs(builder, &zero_points, &sizes[0], groups);
            let size = [groups * group, n].map(|it| builder.index(it));
            let words = matmul::weights(
                builder,
                MatmulType::F32F32F32,
                size,
                Some(RhsLayout::Quantized(layout)),
            );
            let bytes = [builder.index(layout.bytes())];
            builder.dispatch(
                Operation::Import,
                1,
                &[&codes, &scales, &zero_points],
                &[Output::New(&bytes, "i8")],
                &words,
            )
        });
        Ok((packed, RhsLayout::Quantized(layout)))
    }

    /// The lifted codes, two to a byte. Nibbles lie so already, and IREE compiles few loops over them.
    fn pairs(&self, builder: &mut Builder, sizes: &[Size]) -> Value {
        let (Value { name, ty }, [n, groups, group]) = (&self.codes.value, self.shape);
        if ty.bits() == 8 {
            return in_pairs(builder, &self.codes.value, &sizes[0], groups * group);
        }
        let len = [builder.index(n * groups * group / 2)];
        let bytes = builder.value(
            format!("flow.tensor.bitcast {name} : {ty} ->"),
            Type::new([len[0].known], "i8"),
        );
        let body = format!(
            "%lift = arith.constant {} : i8\n%y = arith.xori %x0, %lift : i8",
            0x11 * self.lift
        );
        builder.map(&[&Access::along(bytes, [0])], &len, "i8", &body)
    }
}

/// Rows of `len` small bytes, as nibbles with the low one first. Each row starts a byte.
fn in_pairs(builder: &mut Builder, bytes: &Value, rows: &Size, len: usize) -> Value {
    let [whole, pairs, two] = [len, len.div_ceil(2), 2].map(|it| builder.index(it));
    let (flat, zero) =
        (builder.reshape(bytes, &[rows.clone(), whole]), builder.op("arith.constant 0 : i8"));
    let even = builder.pad(&flat, &[[0, 0], [0, len % 2]], &zero);
    let split = builder.reshape(&even, &[rows.clone(), pairs.clone(), two]);
    let half = [rows.clone(), pairs, builder.index(1)];
    let [low, high] =
        [0, 1].map(|it| Access::along(builder.slice(&split, &[0, 0, it], &half), 0..3));
    let body = "%four = arith.constant 4 : i8\n%high = arith.shli %x1, %four : i8\n%y = arith.ori %x0, %high : i8";
    builder.map(&[&low, &high], &half, "i8", body)
}
