//! The check of an epilogue against its problem.

use super::{Epilogue, More, Number, Role};
use crate::problem::Matrix;
use crate::{Error, Experts, Memory, Problem, Strides};
use core::slice;
use tilewright_spec::{Element, MatmulType, Operand};

/// What an epilogue has to suit, in the user's terms.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// The outer axis, the batch, M and N.
    pub sizes: [usize; 4],
    pub ty: MatmulType,
    pub result: Element,
    pub reads_result: bool,
    has_offsets: bool,
    experts: Experts,
}

/// A buffer that holds a number for each place in an [`Extent`].
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub element: Element,
    pub data: *const u8,
    pub strides: [usize; 4],
}

/// An epilogue in any kind of buffers. Tasks keep it so, since a small product would notice a copy.
pub trait Given {
    /// Checks it.
    ///
    /// # Safety
    /// Each buffer must be null, or as long as it says.
    unsafe fn tables(&self, extent: &Extent) -> Result<Epilogue<Table>, Error>;
}

impl<B: AsRef<[u8]>> Given for Epilogue<B> {
    unsafe fn tables(&self, extent: &Extent) -> Result<Epilogue<Table>, Error> {
        // SAFETY: the buffers are slices.
        unsafe { extent.check(self, |it| it.as_ref().into()) }
    }
}

impl Given for Epilogue<Memory> {
    unsafe fn tables(&self, extent: &Extent) -> Result<Epilogue<Table>, Error> {
        // SAFETY: the caller vouches for the buffers.
        unsafe { extent.check(self, |&it| it) }
    }
}

impl Extent {
    pub fn of(problem @ &Problem { ty, batch, m, n, extras, .. }: &Problem) -> Self {
        let (result, has_offsets) = (problem.result(), problem.has_offsets());
        Self {
            sizes: [extras.outer.count, batch, m, n],
            ty,
            result,
            reads_result: extras.reads_result,
            has_offsets,
            experts: extras.experts,
        }
    }

    /// The element of the epilogue's numbers.
    #[inline]
    pub fn number(&self) -> Element {
        match self.result {
            Element::F64 => Element::F64,
            result if result.is_float() => Element::F32,
            _ => Element::S32,
        }
    }

    /// Whether integer sums become floats or bytes.
    pub fn converts(&self) -> bool {
        !self.ty.sum().is_float() && self.result != Element::S32
    }

    /// # Safety
    /// Each buffer must be null, or as long as it says.
    #[inline(always)]
    unsafe fn check<B>(
        &self,
        epilogue: &Epilogue<B>,
        memory: impl Fn(&B) -> Memory,
    ) -> Result<Epilogue<Table>, Error> {
        let strides = |index: usize| epilogue.more.as_ref().map_or([0; 4], |it| it.strides[index]);
        let checked = epilogue.try_map(|role, buffer| match role {
            Role::Scale => self.columns("scale", memory(buffer)),
            Role::Bias => self.columns("bias", memory(buffer)),
            Role::Matrix(index) => self.matrix(
                ["gate", "addend"][index],
                memory(buffer),
                self.number(),
                strides(index),
            ),
            Role::ZeroPoints(side) => {
                self.vector("list of zero points", memory(buffer), self.ty.elements()[side], side)
            }
            // SAFETY: the caller vouches for the buffer.
            Role::Scales(side) => unsafe { self.scales(memory(buffer), side) },
            // SAFETY: the same.
            Role::Experts => unsafe { self.experts(memory(buffer)) },
        })?;
        self.check_routing(checked.more.as_ref().is_some_and(|it| it.experts.is_some()))?;
        let is_in_order =
            |bounds: [Number; 2]| bounds.map(|it| it.value(self.number())).is_sorted();
        checked.clamp.is_none_or(is_in_order).then_some(()).ok_or(Error::Clamp)?;
        checked.more.as_ref().map_or(Ok(()), |more| self.check_rules(more))?;
        Ok(checked)
    }

    /// Rows name their experts just where the problem says so.
    #[inline(always)]
    pub fn check_routing(&self, are_named: bool) -> Result<(), Error> {
        let rule = "the rows must name their experts if the plan was made for that, and only then";
        (are_named == (self.experts.choices > 0)).then_some(()).ok_or(Error::Extras(rule))
    }

    /// # Safety
    /// The buffer must be null, or as long as it says.
    unsafe fn experts(&self, buffer: Memory) -> Result<Table, Error> {
        let (name, element, needed) = ("list of experts", Element::S32, self.sizes[2]);
        let data = buffer.holding(name, needed.saturating_mul(size_of::<u32>()), element)?;
        // SAFETY: they were just found to be there, and aligned.
        let named = (0..needed).map(|row| unsafe { data.cast::<u32>().add(row).read() });
        match named.max().filter(|&expert| expert >= self.experts.count) {
            Some(expert) => {
                Err(Error::Expert { found: expert as usize, count: self.experts.count as usize })
            }
            None => Ok(Table { element, data, strides: [0, 0, 1, 0] }),
        }
    }

    fn check_rules(&self, more: &More<Table>) -> Result<(), Error> {
        let any = |tables: &[Option<Table>]| tables.iter().any(Option::is_some);
        let rule = match more.requantized {
            _ if more.beta.is_some() && !self.reads_result => "the plan was not made for a β",
            _ if any(&more.zero_points) && !self.has_offsets => {
                "the plan was not made for zero points"
            }
            _ if more.function.is_some() && self.number() != Element::F32 => {
                "a function needs a result of f32, f16 or bf16"
            }
            _ if any(&more.scales) && !self.converts() => {
                "only integer sums that become floats or bytes have scales"
            }
            None => return Ok(()),
            Some(_) if self.result.bits() != 8 => {
                "only a result of bytes has a scale and a zero point"
            }
            Some((scale, _)) if !scale.is_finite() || scale == 0.0 => return Err(Error::Scale),
            Some((_, zero)) if (self.least()..self.least() + 256).contains(&zero) => return Ok(()),
            Some((_, zero)) => return Err(Error::ZeroPoint(zero)),
        };
        Err(Error::Extras(rule))
    }

    /// The least of a result of bytes.
    pub fn least(&self) -> i32 {
        if self.result == Element::S8 { -128 } else { 0 }
    }

    #[inline(always)]
    fn columns(&self, name: &'static str, buffer: Memory) -> Result<Table, Error> {
        let element = self.number();
        let bytes = element.checked_bytes(self.sizes[3]).unwrap_or(usize::MAX);
        Ok(Table { element, data: buffer.holding(name, bytes, element)?, strides: [0, 0, 0, 1] })
    }

    fn matrix(
        &self,
        name: &'static str,
        buffer: Memory,
        element: Element,
        strides: [usize; 4],
    ) -> Result<Table, Error> {
        let ([outer, batch, size @ ..], [far, near, row, column]) = (self.sizes, strides);
        let matrix = Matrix { element, size, strides: Strides { batch: near, row, column } };
        let bytes =
            matrix.span_of([(outer, far), (batch, near)], Operand::Result).unwrap_or(usize::MAX);
        // Single rows follow each other through the batch, and a single column is contiguous.
        let strides =
            [far, near, if size[0] > 1 { row } else { near }, if size[1] > 1 { column } else { 0 }];
        Ok(Table { element, data: buffer.holding(name, bytes, element)?, strides })
    }

    /// Numbers for the rows or the columns, which their count tells apart.
    fn vector(
        &self,
        name: &'static str,
        buffer: Memory,
        element: Element,
        side: usize,
    ) -> Result<Table, Error> {
        let ([outer, batch, m, n], width) = (self.sizes, element.bytes(1).max(1));
        let strides = match (buffer.bytes / width, side) {
            (1, _) => [0; 4],
            (count, 0) if count == m => [0, 0, 1, 0],
            (count, 0) if Some(count) == outer.saturating_mul(batch).checked_mul(m) => {
                [batch.wrapping_mul(m), m, 1, 0]
            }
            (count, 1) if count == n => [0, 0, 0, 1],
            (found, _) => {
                return Err(Error::WrongCount { buffer: name, needed: [m, n][side], found });
            }
        };
        self.matrix(name, buffer, element, strides)
    }

    /// # Safety
    /// The buffer must be null, or as long as it says.
    unsafe fn scales(&self, buffer: Memory, side: usize) -> Result<Table, Error> {
        let (table, len) = (
            self.vector("list of scales", buffer, Element::F32, side)?,
            buffer.bytes / size_of::<f32>(),
        );
        let start =
            buffer.holding("list of scales", Element::F32.bytes(len), Element::F32)?.cast::<f32>();
        // SAFETY: they were just found to be there, and aligned.
        let scales = if len > 0 { unsafe { slice::from_raw_parts(start, len) } } else { &[] };
        scales
            .iter()
            .fold(true, |all, scale| all & scale.is_finite())
            .then_some(table)
            .ok_or(Error::Scale)
    }
}
