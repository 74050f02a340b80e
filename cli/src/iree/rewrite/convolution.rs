//! Puts our convolution in the place of one of linalg's, with copies into its layouts and out of them.

use tilewright_ffi::Operation;
use tilewright_spec::MatmulType;

use super::emit::{Builder, Output};
use super::linalg::{Access, Contraction};
use super::text::Value;
use super::{Context, Reason, Verdict, facts};

/// The fewest pixels in a workgroup, which reads a block of the filter for them.
const PIXELS: usize = 256;
/// Enough workgroups for the threads of most machines.
const WORKGROUPS: usize = 32;

/// The loops of a convolution in two dimensions. Every pair is (down, across).
struct Loops {
    /// The batch, the pixels and the channels of the result.
    result: [usize; 4],
    window: [usize; 2],
    channels: usize,
    steps: [usize; 2],
    /// The input's dimensions for the batch, the pixels and the channels.
    input: [usize; 4],
}

impl Loops {
    fn of(
        Contraction { factors: [input, filter], result, .. }: &Contraction,
    ) -> Result<Self, Reason> {
        let find = || {
            [input, filter, result].iter().all(|it| it.indices.len() == 4).then_some(())?;
            let is_summed = |it| result.dimension(it).is_none();
            let slides = (0..4).filter_map(|it| match input.indices[it][..] {
                [(pixel, step), (window, 1)] | [(window, 1), (pixel, step)]
                    if is_summed(window) =>
                {
                    Some((it, pixel, window, step))
                }
                _ => None,
            });
            let [down, across] = Vec::from_iter(slides).try_into().ok()?;
            let plain = |access: &Access, summed| {
                (0..4).filter_map(|it| access.plain(it)).find(|&it| is_summed(it) == summed)
            };
            let (batch, channels) = (plain(input, false)?, plain(input, true)?);
            let (outputs, window) = (plain(filter, false)?, [down.2, across.2]);
            let loops = [batch, down.1, across.1, outputs];
            let is_plain = loops.iter().all(|&it| result.dimension(it).is_some())
                && [outputs, window[0], window[1], channels]
                    .iter()
                    .all(|&it| filter.dimension(it).is_some())
                && batch != outputs;
            let input = [input.dimension(batch)?, down.0, across.0, input.dimension(channels)?];
            is_plain.then_some(Self {
                result: loops,
                window,
                channels,
                steps: [down.3, across.3],
                input,
            })
        };
        find().ok_or("it is dilated, grouped, or not in two dimensions")
    }
}

pub fn rewrite(
    cx: &Context,
    builder: &mut Builder,
    contraction: &Contraction,
) -> Result<Verdict, Reason> {
    let (Contraction { factors: [input, filter], result, starts_from_zero, .. }, loops) =
        (contraction, Loops::of(contraction)?);
    let is_f32 = [input, filter, result].iter().all(|it| it.value.ty.element == "f32");
    let k0 = cx.panel().filter(|_| is_f32 && cx.has_kernels(MatmulType::F32F32F32));
    let k0 = k0.ok_or("the library has no convolution for its types on this CPU")?;
    let order = [loops.result[3], loops.window[0], loops.window[1], loops.channels];
    let [Some(outputs), Some(fh), Some(fw), Some(c0)] = order.map(|it| contraction.count(it))
    else {
        return Err("its filter has a dynamic size");
    };
    if 2 * outputs < k0 || c0 >= 1 << 15 {
        return Err("it has too few or too many channels for our kernels");
    }

    let blocks = outputs.div_ceil(k0);
    let pack = |builder: &mut Builder| {
        let (order, zero) = (
            order.map(|it| filter.dimension(it).unwrap_or_default()),
            builder.op("arith.constant 0.0 : f32"),
        );
        let ordered = transposed(builder, &filter.value, &order);
        let padded =
            builder.pad(&ordered, &[[0, blocks * k0 - outputs], [0; 2], [0; 2], [0; 2]], &zero);
        let shape = [blocks, k0, fh * fw * c0].map(|it| builder.index(it));
        let split = builder.reshape(&padded, &shape);
        transposed(builder, &split, &[0, 2, 1])
    };
    let filter = match cx.is_constant(&filter.value) {
        true => builder.once(facts::recipe(cx.module, [&filter.value.name[..]].into_iter()), pack),
        false => pack(builder),
    };
    let input = channels_last(cx, builder, &input.value, loops.input);

    let [batch, rows, columns, _] = loops.result.map(|it| builder.size(contraction.bound(it)));
    let pixels = contraction.likely(loops.result[1..3].iter().copied());
    let bands = (WORKGROUPS / blocks).min(pixels / PIXELS).max(1);
    let [blocked, block] = [blocks, k0].map(|it| builder.index(it));
    let mut words = [&cx.cpu(builder)[..], &builder.sizes(&input)].concat();
    words.extend([&blocked, &block, &rows, &columns].map(Clone::clone));
    words.extend([fh, fw, loops.steps[0], loops.steps[1], bands].map(|it| builder.index(it)));
    let shape = [batch, blocked, rows, columns, block];
    let sums = builder.dispatch(
        Operation::Convolve,
        blocks * bands,
        &[&input, &filter],
        &[Output::New(&shape, "f32")],
        &words,
    );

    // A block's channels go beside the blocks, where the result has its channels.
    let places = loops.result.map(|it| result.dimension(it).unwrap_or_default());
    let from = |place| match places.iter().position(|&it| it == place) {
        Some(3) => vec![1, 4],
        Some(0) => vec![0],
        other => Vec::from_iter(other.map(|it| it + 1)),
    };
    let ordered = transposed(builder, &sums, &Vec::from_iter((0..4).flat_map(from)));
    let whole = builder.collapse(&ordered, places[3]);
    let sizes = builder.sizes(&result.value);
    let sums = builder.slice(&whole, &[0; 4], &sizes);
    if *starts_from_zero {
        return Ok(Verdict::Called(sums));
    }
    let [sums, start] = [sums, result.value.clone()].map(|it| Access::along(it, 0..4));
    Ok(Verdict::Called(builder.map(
        &[&sums, &start],
        &sizes,
        "f32",
        "%y = arith.addf %x0, %x1 : f32",
    )))
}

/// The tensor with these of the dimensions of `value`.
fn transposed(builder: &mut Builder, value: &Value, order: &[usize]) -> Value {
    let sizes = Vec::from_iter(order.iter().map(|&it| builder.size((value, it))));
    let loops =
        (0..order.len()).filter_map(|dimension| order.iter().position(|&it| it == dimension));
    builder.map(&[&Access::along(value.clone(), loops)], &sizes, &value.ty.element, "")
}

/// The same for an input. Any padding comes last, so that IREE can fuse the copy with what comes before.
fn channels_last(cx: &Context, builder: &mut Builder, input: &Value, order: [usize; 4]) -> Value {
    let padding = || {
        let op = cx.module.producer(&input.name).filter(|it| it.name == "tensor.pad")?;
        let (low, high) = (op.array("static_low")?, op.array("static_high")?);
        let number = cx
            .module
            .yielded(op)
            .filter(|it| cx.module.producer(it).is_some_and(|it| it.parent == op.parent))?;
        Some((op.input(0)?, order.map(|it| [low[it], high[it]]), number))
    };
    match padding() {
        Some((unpadded, amounts, number)) => {
            let ordered = transposed(builder, &unpadded, &order);
            builder.pad(&ordered, &amounts, number)
        }
        None => transposed(builder, input, &order),
    }
}
