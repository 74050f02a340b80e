//! What each op gives. An array of SPIR-V's is a tensor here, and a pointer is the memory of one.

use tilewright_spec::choice;

use super::{Datum, Frame, loops};
use crate::data::{
    Contraction, ElementType, Scalar, ScalarOp, Tensor, Tiling, apply_function, check,
};
use crate::dialects::Workgroups;
use crate::dialects::{Call, Pad, Planned, Processor, Query, Reshape, Slice, Structured};
use crate::error::{Result, ensure, error};
use crate::ir::{Attribute, Op, OpKind, OpKind::*, Value};

fn index(size: usize) -> Datum {
    Scalar::index(size as i64).into()
}

impl Frame<'_> {
    pub(super) fn evaluate(&self, op: &Op) -> Result<Vec<Datum>> {
        let (ir, operands) = (self.ir, &op.operands[..]);
        let scalars = |values: &[Value]| Vec::from_iter(values.iter().map(|&it| self.scalar(it)));
        let apply = |it: ScalarOp| it.apply(&scalars(operands), ir.element(op.results[0])).into();
        let result: Datum = match op.kind {
            Constant | SpirvConstant => match op.attributes.get("value") {
                Some(Attribute::Dense(dense)) => Datum::Tensor(dense.tensor()?),
                Some(&Attribute::Scalar(value)) => value.into(),
                _ => unreachable!("it is verified"),
            },
            OpKind::Scalar(scalar) if ir.tensor(op.results[0]).is_err() => apply(scalar),
            SpirvIAdd => apply(ScalarOp::AddI),
            SpirvIMul => apply(ScalarOp::MulI),
            Apply | AffineMin => Scalar::index(
                op.affine_map()?.least(scalars(operands).into_iter().map(Scalar::to_i64))?,
            )
            .into(),
            Assert => check(self.scalar(operands[0]), op.message())?.into(),
            // The load finds the element, since a store may come first.
            Cast | SetEncoding | UnsetEncoding | Ordinal | SpirvAccessChain => {
                self.datum(operands[0]).clone()
            }
            Dim => index(self.tensor(operands[0]).shape()[ir.queried_dimension(op)?]),
            Extract => self.tensor(operands[0]).extract(&scalars(&operands[1..]))?.into(),
            // Until a target is chosen there are no tiles, and so nothing to pad to.
            UpperBoundTileSize | CountFromSlice => return Ok(vec![index(1); op.results.len()]),
            // No result depends on the tile, so this takes the portable one.
            QueryTileSizes | QueryCall => {
                let asked = Query::of(ir, op).map(|it| choice::PORTABLE.of(it.operand).into());
                let sizes = asked.or_else(|| op.portable_tiles()).unwrap_or_default();
                return Ok(sizes.into_iter().map(index).collect());
            }
            SizeOf => {
                let ty = op.subject()?;
                let mut sizes = self.sizes(&ty.with_dims(operands)?)?;
                for (dimension, multiple) in ty.roundings()? {
                    sizes[dimension] = sizes[dimension].next_multiple_of(multiple);
                }
                let count = sizes.into_iter().fold(1, usize::wrapping_mul);
                index(ty.element.bytes().map_or(count.div_ceil(2), |size| count.wrapping_mul(size)))
            }
            Region => return self.call(op.regions[0], &[], self.workgroup),
            Load => self.read(&Slice::of(op), &self.memory(operands[0]).borrow())?.into(),
            Store => {
                return self
                    .write(&Slice::of(op), &mut self.memory(operands[1]).borrow_mut())
                    .map(|()| vec![]);
            }
            TieShape => {
                let tied =
                    self.sizes(&ir.binding(operands[0])?.tensor.with_dims(&operands[1..])?)?;
                let bound = self.memory(operands[0]).borrow();
                ensure!(bound.shape() == tied, "gives sizes {tied:?} to {}", bound.described());
                self.datum(operands[0]).clone()
            }
            SpirvVariable => {
                let (length, element) = ir.array(op.results[0])?;
                Datum::memory_of(Tensor::zeros(element, &[length])?)
            }
            SpirvStore => self.memory(operands[0]).replace(self.copy(operands[1])?).into(),
            SpirvLoad => {
                let index = scalars(&ir.access_chain(op)?.operands[1..]);
                self.memory(operands[0]).borrow().extract(&index)?.into()
            }
            Subspan | ConstantLoad | TensorImport | TensorExport => {
                return Err(error!("can be run only by IREE's runtime"));
            }
            Opaque => return Err(error!("is not supported")),
            _ if op.results.is_empty() && op.regions.is_empty() => return Ok(Vec::new()),
            _ if let Some(view) = Workgroups::of(op) => return self.workgroups(&view),
            _ if let Some(question) = Processor::of(op) => index(self.answer(question)?),
            _ if let (None, Some(it)) = (Contraction::of(ir, op), Structured::of(ir, op)) => {
                return self.nest(op, it);
            }
            _ => return Ok(vec![self.compute(op)?.into(), Scalar::zero(ElementType::I32).into()]),
        };
        Ok(vec![result])
    }

    /// The tensor that an op gives first. Only a kernel's call has a second result, which is its status.
    fn compute(&self, op: &Op) -> Result<Tensor> {
        let (ir, input) = (self.ir, |i: usize| self.tensor(op.operands[i]));
        let element = ir.element(op.results[0]);
        let Some(destination) = (op.kind.definition().shaped_like)(op) else {
            return match op.kind {
                // MLIR leaves the contents undefined. Zeros make every run repeatable.
                Empty => Tensor::zeros(element, &self.sizes(&ir.empty_sizes(op)?)?),
                ExtractSlice => self.read(&Slice::of(op), input(0)),
                ExpandShape | CollapseShape => self.reshape(&Reshape::of(op)),
                _ => self.pad(&Pad::of(ir, op)?),
            };
        };
        let mut out = self.copy(destination)?;
        match op.kind {
            Fill => out.fill(self.scalar(op.operands[0])),
            InsertSlice => self.write(&Slice::of(op), &mut out)?,
            Pack => {
                let padding =
                    op.padding_value().map_or(Scalar::zero(element), |it| self.scalar(it));
                Tiling::of(ir, op)?.pack(input(0), &mut out, padding)?;
            }
            Unpack => Tiling::of(ir, op)?.unpack(input(0), &mut out)?,
            Ukernel => match Call::of(ir, op)? {
                Call::Pack(tiling, bits) => {
                    let padding = Scalar::from_bits(element, self.scalar(bits).bits());
                    tiling.pack(input(0), &mut out, padding)?;
                }
                Call::Unpack(tiling) => tiling.unpack(input(0), &mut out)?,
                Call::Mmt4d(call) => {
                    if !call.accumulate {
                        out.bytes_mut().fill(0);
                    }
                    call.contraction().accumulate([input(0), input(1)], &mut out);
                }
            },
            _ if let Some(sum) = Contraction::of(ir, op) => {
                sum.accumulate([input(0), input(1)], &mut out)
            }
            _ => self.planned(&Planned::of(ir, op)?, &mut out),
        }
        Ok(out)
    }

    fn nest(
        &self,
        op: &Op,
        Structured { nest, inputs, outputs, captured }: Structured,
    ) -> Result<Vec<Datum>> {
        let start = |(i, &out): (usize, &Value)| match nest.overwrites(i) {
            true => Tensor::zeros(self.ir.element(op.results[i]), self.tensor(out).shape()),
            false => self.copy(out),
        };
        let mut outputs = outputs.iter().enumerate().map(start).collect::<Result<Vec<_>>>()?;
        let inputs: Vec<_> = inputs.iter().map(|&input| self.tensor(input)).collect();
        let captured = captured.iter().map(|&it| self.as_tensor(it)).collect::<Result<Vec<_>>>()?;
        nest.run(&inputs, &Vec::from_iter(captured.iter().map(|it| &**it)), &mut outputs)?;
        Ok(outputs.into_iter().map(Datum::from).collect())
    }

    fn planned(&self, planned: &Planned, out: &mut Tensor) {
        use ScalarOp::{AddF, AddI, MaxSI, MaximumF, MinSI, MinimumF, MulF, MulI};
        planned.contraction().accumulate([planned.lhs, planned.rhs].map(|it| self.tensor(it)), out);
        let ops = [[MulI, AddI, MaxSI, MinSI], [MulF, AddF, MaximumF, MinimumF]];
        let ops = ops[usize::from(out.element().is_float())];
        let (stride, columns) =
            planned.axes()[2][2].map_or((1, 1), |i| (out.strides()[i], out.shape()[i]));
        let [least, most] = [0, 1].map(|i| planned.clamp.map(|bounds| bounds[i]));
        for index in 0..out.len() {
            let (column, own) = (
                |it| self.tensor(it).get(index / stride % columns),
                |it| self.tensor(it).get(index),
            );
            let step = |sum: Scalar, (op, with): (ScalarOp, Option<_>)| {
                with.map_or(sum, |it| op.apply(&[sum, it], sum.element()))
            };
            let mut sum = ops
                .into_iter()
                .zip([planned.scale, planned.bias].map(|it| it.map(column)))
                .fold(out.get(index), step);
            if let Some(function) = planned.function {
                let mut values = [sum.to_f64() as f32];
                apply_function(function, &mut values);
                sum = Scalar::from_f64(sum.element(), values[0].into());
            }
            let rest = [planned.times.map(own), planned.plus.map(own), least, most];
            out.set(index, ops.into_iter().zip(rest).fold(sum, step));
        }
    }

    fn reshape(&self, reshape: &Reshape) -> Result<Tensor> {
        let source = self.copy(reshape.source)?;
        let collapsed = |shape: &[usize]| {
            let known = Vec::from_iter(shape.iter().copied().map(Some));
            Vec::from_iter(reshape.collapse(&known).into_iter().flatten())
        };
        let expanded = reshape.expanded.as_ref().map(|it| self.sizes(it)).transpose()?;
        let shape = expanded.unwrap_or_else(|| collapsed(source.shape()));
        let fits = reshape.expanded.is_none() || collapsed(&shape) == source.shape();
        ensure!(fits, "cannot give {} the sizes {shape:?}", source.described());
        source.reshaped(&shape)
    }

    fn pad(&self, pad: &Pad) -> Result<Tensor> {
        let (source, low, high) =
            (self.tensor(pad.source), self.sizes(&pad.low)?, self.sizes(&pad.high)?);
        let size = |i: usize| source.shape()[i].saturating_add(low[i] + high[i]);
        let mut out =
            Tensor::splat(self.scalar(pad.padding), &Vec::from_iter((0..low.len()).map(size)))?;
        let bounds = [low, source.shape().to_vec(), vec![1; high.len()]];
        loops::part(&out, &bounds)?.enumerate().for_each(|(i, at)| out.set(at, source.get(i)));
        Ok(out)
    }

    /// The offsets, the sizes and the strides of a slice, and the shape of its part.
    fn bounds(&self, slice: &Slice, whole: &[usize]) -> Result<([Vec<usize>; 3], Vec<usize>)> {
        let bounds = match slice.sizes.is_empty() {
            true => [vec![0; whole.len()], whole.to_vec(), vec![1; whole.len()]],
            false => [
                self.sizes(&slice.offsets)?,
                self.sizes(&slice.sizes)?,
                self.sizes(&slice.strides)?,
            ],
        };
        let shape = slice.kept(self.ir).into_iter().map(|i| bounds[1][i]).collect();
        Ok((bounds, shape))
    }

    fn read(&self, slice: &Slice, whole: &Tensor) -> Result<Tensor> {
        let (bounds, shape) = self.bounds(slice, whole.shape())?;
        let mut part = Tensor::zeros(whole.element(), &shape)?;
        loops::part(whole, &bounds)?.enumerate().for_each(|(i, at)| part.set(i, whole.get(at)));
        Ok(part)
    }

    fn write(&self, slice: &Slice, whole: &mut Tensor) -> Result<()> {
        let ((bounds, shape), part) = (self.bounds(slice, whole.shape())?, self.tensor(slice.part));
        ensure!(shape == part.shape(), "cannot store {} with sizes {shape:?}", part.described());
        loops::part(whole, &bounds)?.enumerate().for_each(|(i, at)| whole.set(at, part.get(i)));
        Ok(())
    }
}
