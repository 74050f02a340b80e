//! What a layer does between its matmuls, on plain arrays.

use super::{MatmulCpu, function, given};
use crate::{Status, exports};
use core::slice;
use tilewright_matmul::Memory;
use tilewright_spec::Element;
use tilewright_ukernels::{dynamic, vector};

/// The start of an array, which a slice can have even if the array is empty.
fn start<T>(array: *const T, count: usize, element: Element) -> Result<*mut T, Status> {
    let bytes = element.checked_bytes(count).ok_or(Status::INVALID_SIZE)?;
    let start = Memory { data: array.cast_mut().cast(), bytes }.holding("array", bytes, element)?;
    Ok(if count > 0 { start.cast() } else { core::ptr::dangling_mut() })
}

exports!(
    /// Replaces each of `count` values with a function of it.
    fn tw_apply(cpu: *const MatmulCpu, number: u32, values: *mut f32, count: usize) {
        let values = slice::from_raw_parts_mut(start(values, count, Element::F32)?, count);
        vector::apply(given(cpu)?.granted(), function(number)?, values);
        Ok(())
    }

    /// Writes a byte for each of `count` values, and gives their scale and their zero point.
    fn tw_quantize_dynamic(
        cpu: *const MatmulCpu,
        values: *const f32,
        count: usize,
        bytes: *mut u8,
        scale: *mut f32,
        zero_point: *mut u8,
    ) {
        Status::NULL_POINTER.unless(!scale.is_null() && !zero_point.is_null())?;
        let values = slice::from_raw_parts(start(values, count, Element::F32)?, count);
        let bytes = slice::from_raw_parts_mut(start(bytes, count, Element::U8)?, count);
        let found = dynamic::quantize(given(cpu)?.granted(), values, bytes);
        (*scale, *zero_point) = found.ok_or(Status::INVALID_SCALE)?;
        Ok(())
    }
);
