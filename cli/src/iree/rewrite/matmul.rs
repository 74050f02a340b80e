//! Puts one of our whole matmuls in a contraction's place, where that pays.

use tilewright_ffi::Operation;
use tilewright_matmul::{PackedLayout, RhsLayout};
use tilewright_spec::{Element, MatmulType};

use super::axes::{Axes, strides};
use super::emit::{Builder, Output, Size};
use super::facts::{self, is_within, signed};
use super::grouped::Grouped;
use super::linalg::{Access, Contraction};
use super::text::Value;
use super::{Context, Reason, Verdict};

/// The multiply-adds in one product of a batch below which IREE's unrolled code is faster.
const TINY: usize = 1 << 10;
/// The sums in a result that fill a vector. Each of ours is one chain.
const FEWEST_SUMS: usize = 8;
/// The rows that repay writing out their weights: packed by IREE, or widened.
const MANY_ROWS: usize = 16;

/// A contraction as a matmul of a type that we have.
struct Matmul<'a> {
    contraction: &'a Contraction,
    factors: [Access; 2],
    /// Whether each is of integers that have no sign.
    unsigned: [bool; 2],
    axes: Axes,
    ty: MatmulType,
}

pub fn rewrite(
    cx: &Context,
    builder: &mut Builder,
    contraction: &Contraction,
) -> Result<Verdict, Reason> {
    let matmul @ Matmul { factors: [_, rhs], axes, ty, .. } = &Matmul::of(cx, contraction)?;
    let [_, m, n, k] = axes.all().map(|it| contraction.likely(it.iter().copied()));
    if m.saturating_mul(n) < FEWEST_SUMS || m.saturating_mul(n).saturating_mul(k) < TINY {
        return Err("each product is too small for our kernels");
    }
    let is_shared = cx.is_constant(&rhs.value) && axes.batch.is_empty();
    let sources = facts::sources(cx.module, &rhs.value);
    let is_widened = sources.iter().any(|it| 2 * it.ty.bits() < ty.rhs().bits());
    // IREE's own code widens weights in registers, but writes out those of this op.
    let is_written = sources
        .iter()
        .any(|it| cx.module.producer(&it.name).is_some_and(|it| it.name == facts::DEQUANTIZE));
    let has_rows = m >= MANY_ROWS;
    let grouped =
        Grouped::of(cx, rhs, axes, [k, n]).filter(|_| is_shared && *ty == MatmulType::F32F32F32);
    if let Some(grouped) = grouped.as_ref().filter(|_| cx.options.quantizes) {
        let packed = grouped.pack(cx, builder)?;
        return Ok(Verdict::Called(matmul.call(cx, builder, Some(packed))));
    } else if is_widened
        && !is_written
        && !(has_rows && axes.m.iter().all(|&it| contraction.count(it).is_some()))
    {
        return Err(match grouped {
            Some(_) => "its weights are quantized, and --quantize-activations is not given",
            None => "its weights are widened as they are read, for what may be few rows",
        });
    }
    if cx.prefers_tiles(*ty) {
        let verdict = (has_rows || is_shared).then_some(Verdict::Tiled);
        return verdict.ok_or("it has too few rows to repay packing weights that change");
    }
    let packed = matmul.pack(cx, builder, is_shared && !is_widened);
    Ok(Verdict::Called(matmul.call(cx, builder, packed)))
}

/// The words that describe an RHS to the library.
pub fn weights(
    builder: &mut Builder,
    ty: MatmulType,
    [k, n]: [Size; 2],
    layout: Option<RhsLayout>,
) -> Vec<Size> {
    let [n0, k0] = layout.and_then(|it| it.tile()).unwrap_or_default();
    let (format, group) = match layout {
        Some(RhsLayout::Quantized(it)) => it.format().numbers(),
        _ => Default::default(),
    };
    let [bits, scale, offset] = format.map(|it| it as usize);
    let [ty, rest @ ..] =
        [ty.code() as usize, n0, k0, bits, scale, offset, group].map(|it| builder.index(it));
    [ty, k, n].into_iter().chain(rest).collect()
}

impl<'a> Matmul<'a> {
    fn of(cx: &Context, contraction: &'a Contraction) -> Result<Self, Reason> {
        let Contraction { factors, casts, result, .. } = contraction;
        let widens =
            |cast: &String| ["arith.extf", "arith.extsi", "arith.extui"].contains(&&cast[..]);
        casts.iter().flatten().all(widens).then_some(()).ok_or(NO_KERNEL)?;
        // The weights go on the right: the narrower factor, or else the constant one.
        let rank = |it: &Access| (it.value.ty.bits(), !cx.is_constant(&it.value));
        let order = if rank(&factors[0]) < rank(&factors[1]) { [1, 0] } else { [0, 1] };
        let ([lhs, rhs], unsigned) = (
            order.map(|it| &factors[it]),
            order.map(|it| casts[it].as_deref() == Some("arith.extui")),
        );

        let ([left, right], mut reason) = ([lhs, rhs].map(|it| it.origin(cx.module)), NO_KERNEL);
        for factors in [[&left, &right], [lhs, &right], [&left, rhs], [lhs, rhs]] {
            let Some(axes) = Axes::of(contraction, factors) else {
                reason = "its dimensions interleave, or make no matrices";
                continue;
            };
            let ty = if result.value.ty.is_float() {
                let float = |it: &Access| {
                    FLOATS.into_iter().find(|known| known.to_string() == it.value.ty.element)
                };
                let elements = || Some([float(factors[0])?, float(factors[1])?, float(result)?]);
                elements()
                    .and_then(MatmulType::of)
                    .filter(|&it| cx.has_kernels(it))
                    .ok_or(NO_KERNEL)
            } else {
                narrowed(
                    cx,
                    contraction,
                    &axes,
                    [0, 1].map(|it| facts::range(cx.module, &factors[it].value, unsigned[it])),
                )
            };
            match ty {
                Ok(ty) => {
                    return Ok(Self {
                        contraction,
                        factors: factors.map(Access::clone),
                        unsigned,
                        axes,
                        ty,
                    });
                }
                Err(why) => reason = why,
            }
        }
        Err(reason)
    }

    /// The batch, M, N and K.
    fn sizes(&self, builder: &mut Builder) -> [Size; 4] {
        self.axes.all().map(|loops| {
            let sizes =
                Vec::from_iter(loops.iter().map(|&it| builder.size(self.contraction.bound(it))));
            builder.product(&sizes)
        })
    }

    /// One of the factors, in the elements of the type.
    fn factor(&self, builder: &mut Builder, side: usize) -> Access {
        let (Access { value, indices }, bits) =
            (self.factors[side].clone(), self.ty.elements()[side].bits());
        let cast = match value.ty.bits().cmp(&bits) {
            std::cmp::Ordering::Equal => return Access { value, indices },
            std::cmp::Ordering::Greater => "trunci",
            std::cmp::Ordering::Less if self.unsigned[side] => "extui",
            std::cmp::Ordering::Less => "extsi",
        };
        let (sizes, body) = (
            builder.sizes(&value),
            format!("%y = arith.{cast} %x0 : {} to i{bits}", value.ty.element),
        );
        Access {
            value: builder.map(
                &[&Access::along(value, 0..sizes.len())],
                &sizes,
                &format!("i{bits}"),
                &body,
            ),
            indices,
        }
    }

    /// The RHS packed once, if it is worth that and its sizes are known.
    fn pack(
        &self,
        cx: &Context,
        builder: &mut Builder,
        is_worth_it: bool,
    ) -> Option<(Value, RhsLayout)> {
        let rhs = &self.factors[1].value;
        (is_worth_it && rhs.ty.shape.iter().all(Option::is_some)).then_some(())?;
        let [k, n] =
            [&self.axes.k, &self.axes.n].map(|it| self.contraction.likely(it.iter().copied()));
        let layout = PackedLayout::new(cx.target, self.ty, k, n).ok()?;
        let packed =
            builder.once(facts::recipe(cx.module, [&rhs.name[..]].into_iter()), |builder| {
                let (rhs, size) = (self.factor(builder, 1), [k, n].map(|it| builder.index(it)));
                let mut words = weights(builder, self.ty, size, Some(RhsLayout::Packed(layout)));
                words.extend(strides(builder, &rhs, self.axes.operands()[1]));
                let bytes = [builder.index(layout.bytes())];
                builder.dispatch(
                    Operation::Pack,
                    1,
                    &[&rhs.value],
                    &[Output::New(&bytes, "i8")],
                    &words,
                )
            });
        Some((packed, RhsLayout::Packed(layout)))
    }

    fn call(
        &self,
        cx: &Context,
        builder: &mut Builder,
        packed: Option<(Value, RhsLayout)>,
    ) -> Value {
        let Contraction { result, starts_from_zero, .. } = self.contraction;
        let (lhs, layout) = (self.factor(builder, 0), packed.as_ref().map(|it| it.1));
        let rhs = packed.map_or_else(|| self.factor(builder, 1), |it| Access::along(it.0, []));
        let element = if result.value.ty.is_float() { &result.value.ty.element } else { "i32" };
        let is_own = element == result.value.ty.element;
        let accumulates = is_own && !starts_from_zero;

        let [batch, m, n, k] = self.sizes(builder);
        let mut words = [&cx.cpu(builder)[..], &weights(builder, self.ty, [k, n], layout)].concat();
        words.extend([batch, m, builder.index(accumulates.into())]);
        for (access, groups) in [&lhs, &rhs, result].into_iter().zip(self.axes.operands()) {
            words.extend(strides(builder, access, groups));
        }
        let (tasks, bytes) = self.shares(layout);
        let (sizes, workspace) = (builder.sizes(&result.value), [builder.index(tasks * bytes)]);
        // IREE would let the call write over its start even where that is a factor too.
        let new = || Output::New(&sizes, element);
        let start = accumulates
            .then(|| builder.dispatch(Operation::Copy, 1, &[&result.value], &[new()], &[]));
        let out = start.as_ref().map_or_else(new, Output::Updated);
        let outputs = [out, Output::New(&workspace, "i8")];
        let sums =
            builder.dispatch(Operation::Matmul, tasks, &[&lhs.value, &rhs.value], &outputs, &words);
        if is_own {
            return sums;
        }
        let (to, cast) = (
            &result.value.ty.element,
            if result.value.ty.bits() > 32 { "extsi" } else { "trunci" },
        );
        let [sums, start] =
            [sums, result.value.clone()].map(|it| Access::along(it, 0..sizes.len()));
        let body =
            format!("%sum = arith.{cast} %x0 : i32 to {to}\n%y = arith.addi %sum, %x1 : {to}");
        builder.map(&[&sums, &start], &sizes, to, &body)
    }

    /// The workgroups, and the bytes of workspace for each. The runtime's threads are not known yet,
    /// and each workgroup reads its operands anew, so their number grows more slowly than the work.
    fn shares(&self, layout: Option<RhsLayout>) -> (usize, usize) {
        let [batch, m, n, k] =
            self.axes.all().map(|it| self.contraction.likely(it.iter().copied()) as f64);
        let (least, copied, strip) = match layout {
            None => (1 << 24, k * n, 0.0),
            Some(RhsLayout::Quantized(_)) => (1 << 22, 0.0, 16.0 * k),
            Some(_) => (1 << 22, 0.0, 0.0),
        };
        let tasks = (batch * (m + 8.0) * n * k / f64::from(least)).sqrt().clamp(1.0, 64.0);
        let bytes =
            (4.0 * (m * k + copied + m * n)).clamp(f64::from(1 << 18), f64::from(1 << 21)) + strip;
        ((tasks as usize).next_power_of_two(), (bytes as usize).next_multiple_of(64))
    }
}

const FLOATS: [Element; 3] = [Element::F32, Element::F16, Element::Bf16];
const NO_KERNEL: Reason = "the library has no kernel for its types on this CPU";

/// The narrowest type that gives the exact sums of factors in these ranges.
fn narrowed(
    cx: &Context,
    contraction: &Contraction,
    axes: &Axes,
    ranges: [facts::Integers; 2],
) -> Result<MatmulType, Reason> {
    let fits = |ty: &MatmulType| {
        (0..2).all(|it| is_within(&ranges[it], &signed(ty.elements()[it].bits())))
    };
    let types = [MatmulType::S8S8S32, MatmulType::S16S8S32, MatmulType::S16S16S32];
    let mut fitting = types.into_iter().filter(fits).peekable();
    fitting.peek().ok_or("its factors are not known to fit in 16 bits")?;
    // A result of 32 bits or fewer wraps as our sums do.
    let most = ranges.iter().map(|it| it.start().abs().max(it.end().abs())).product::<i128>();
    let largest =
        axes.k.iter().try_fold(most, |all, &it| all.checked_mul(contraction.count(it)? as i128));
    if contraction.result.value.ty.bits() > 32 && largest.is_none_or(|it| it > i32::MAX.into()) {
        return Err("its sums are not known to fit in 32 bits");
    }
    fitting.find(|&it| cx.has_kernels(it)).ok_or(NO_KERNEL)
}
