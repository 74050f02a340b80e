//! Running a program's steps, with the microkernels supplied by the caller.

use std::borrow::Cow;

use tilewright_spec::Element;

use super::{Action, BufferId, Program, Requirement, Size, SizeId, Step};
use crate::{
    Mmt4d, Scalar, Tensor, Transposes,
    data::Tiling,
    dialects::kernel_element,
    error::{Error, Result},
    interp::{as_size, check_arguments},
};

/// The microkernels, which this crate does not link. Packed tensors have four dimensions, of which
/// the last two are a tile's. Sizes have been checked to agree.
pub trait Kernels {
    /// Copies a matrix into tiles, with `padding` around it.
    fn pack(
        &self,
        element: Element,
        transposes: Transposes,
        flat: &Tensor,
        packed: &mut Tensor,
        padding: Scalar,
    ) -> Result<()>;

    /// Copies tiles back into a matrix.
    fn unpack(
        &self,
        element: Element,
        transposes: Transposes,
        packed: &Tensor,
        flat: &mut Tensor,
    ) -> Result<()>;

    /// Multiplies two packed matrices.
    fn mmt4d(&self, call: Mmt4d, lhs: &Tensor, rhs: &Tensor, out: &mut Tensor) -> Result<()>;
}

/// The state of one run.
struct Run<'a> {
    program: &'a Program,
    sizes: Vec<i64>,
    /// `None` before a buffer is made and after its last use.
    buffers: Vec<Option<Cow<'a, Tensor>>>,
}

impl Program {
    /// Runs the program. Arguments that do not fit its types, or each other, are an error.
    pub fn run(&self, kernels: &impl Kernels, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        check_arguments(&self.name, &self.inputs, arguments)?;
        let sizes = self.evaluate_sizes(arguments)?;
        self.requirements.iter().try_for_each(|needed| self.check(needed, &sizes, arguments))?;

        let mut buffers: Vec<_> = arguments.iter().map(Cow::Borrowed).map(Some).collect();
        buffers.resize(self.buffers.len(), None);
        let mut run = Run { program: self, sizes, buffers };
        for step in &self.steps {
            run.step(step, kernels).map_err(|error| error.at(step.span).within(&self.source))?;
        }
        let result = |(i, buffer): (usize, &BufferId)| {
            run.take(*buffer, !self.results[i + 1..].contains(buffer))
        };
        Ok(self.results.iter().enumerate().map(result).collect())
    }

    fn evaluate_sizes(&self, arguments: &[Tensor]) -> Result<Vec<i64>> {
        let mut values: Vec<i64> = Vec::with_capacity(self.sizes.len());
        for size in &self.sizes {
            values.push(match size {
                Size::Fixed(size) => *size,
                Size::OfArgument { argument, dimension } => {
                    arguments[*argument].shape()[*dimension] as i64
                }
                Size::Apply(map, operands) => {
                    map.evaluate(operands.iter().map(|id| values[id.0]))?
                }
            });
        }
        Ok(values)
    }

    /// Blames a broken requirement on an argument if one side of it is an argument's size.
    fn check(&self, requirement: &Requirement, sizes: &[i64], arguments: &[Tensor]) -> Result<()> {
        let Requirement { sizes: [a, b], op, span } = *requirement;
        if sizes[a.0] == sizes[b.0] {
            return Ok(());
        }
        let origin = |id: SizeId| match self.sizes[id.0] {
            Size::OfArgument { argument, dimension } => Some((argument, dimension)),
            _ => None,
        };
        let (expected, found) = if origin(a) > origin(b) { (b, a) } else { (a, b) };
        let (wanted, name) = (sizes[expected.0], &self.name);
        let Some((argument, dimension)) = origin(found) else {
            let message =
                format!("'{op}' op needs sizes {wanted} and {} to be equal", sizes[found.0]);
            return Err(Error::new(message).at(span).within(&self.source));
        };
        let reason = origin(expected).map_or(String::new(), |(argument, dimension)| {
            format!(", like dimension {dimension} of argument {}", argument + 1)
        });
        Err(Error::new(format!(
            "argument {} of @{name}: expected dimension {dimension} to be {wanted}{reason}, \
             found {:#}",
            argument + 1,
            arguments[argument].ty()
        )))
    }
}

impl Run<'_> {
    fn sizes(&self, ids: &[SizeId]) -> Result<Vec<usize>> {
        ids.iter().map(|id| as_size(self.sizes[id.0])).collect()
    }

    fn get(&self, buffer: BufferId) -> &Tensor {
        self.buffers[buffer.0].as_deref().expect("a buffer lives until its last use")
    }

    /// A buffer's contents, copied only if the buffer is still needed or is the caller's.
    fn take(&mut self, buffer: BufferId, is_last_use: bool) -> Tensor {
        match self.buffers[buffer.0].take_if(|_| is_last_use) {
            Some(tensor) => tensor.into_owned(),
            None => self.get(buffer).clone(),
        }
    }

    fn step(&mut self, step: &Step, kernels: &impl Kernels) -> Result<()> {
        let buffer = &self.program.buffers[step.output.0];
        let mut out = match step.initial {
            Some(initial) => self.take(
                initial,
                step.last_uses.contains(&initial) && !step.inputs.contains(&initial),
            ),
            None => Tensor::zeros(buffer.element, &self.sizes(&buffer.shape)?)?,
        };
        let input = |i: usize| self.get(step.inputs[i]);
        let kernel_for = |tiling: &Tiling| kernel_element(buffer.element).zip(tiling.transposes());
        match &step.action {
            Action::Nothing => {}
            Action::Fill(value) => out.fill(*value),
            Action::Broadcast { added } => out.broadcast_from(input(0), added),
            Action::Slice { offsets, strides } => {
                out.slice_from(input(0), &self.sizes(offsets)?, &self.sizes(strides)?)?
            }
            Action::Pad { low, padding } => out.pad_from(input(0), &self.sizes(low)?, *padding)?,
            Action::Pack(tiling, padding) => match kernel_for(tiling) {
                Some((element, transposes)) => {
                    kernels.pack(element, transposes, input(0), &mut out, *padding)?
                }
                None => tiling.pack(input(0), &mut out, *padding)?,
            },
            Action::Unpack(tiling) => match kernel_for(tiling) {
                Some((element, transposes)) => {
                    kernels.unpack(element, transposes, input(0), &mut out)?
                }
                None => tiling.unpack(input(0), &mut out)?,
            },
            Action::Mmt4d(call) => kernels.mmt4d(*call, input(0), input(1), &mut out)?,
            Action::Loops(contraction) => contraction.accumulate([input(0), input(1)], &mut out),
        }
        step.last_uses.iter().for_each(|buffer| self.buffers[buffer.0] = None);
        self.buffers[step.output.0] = Some(Cow::Owned(out));
        Ok(())
    }
}
