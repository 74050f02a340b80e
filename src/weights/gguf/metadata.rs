//! The keys and values that come before a GGUF file's tensors.

use std::io::Result;

use super::{Header, Part};
use crate::weights::error::{ensure, invalid};

/// How deep arrays may lie in arrays.
const MAX_NESTING: u32 = 8;

const U16: u32 = 2;
const U32: u32 = 4;
const STRING: u32 = 8;
const ARRAY: u32 = 9;

/// A value of a GGUF file's metadata.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// True or false.
    Bool(bool),
    /// An integer of any width, with or without a sign.
    Integer(i128),
    /// An f32 or an f64.
    Float(f64),
    /// A string. What is not UTF-8 in it is replaced.
    Text(String),
    /// Values of one type.
    Array(Vec<Value>),
}

/// Each key, with where its value's type is in the file.
pub type Keys = Vec<(String, usize)>;

/// Passes over the metadata. Besides the keys, it gives what says where tensors lie: their alignment, and
/// which part this is.
pub fn scan(header: &mut Header<'_>, pairs: u64) -> Result<(Keys, usize, Part)> {
    let (mut keys, mut alignment, mut part) = (Keys::new(), 32, Part::ONLY);
    for _ in 0..pairs {
        let key = header.string()?;
        keys.push((String::from_utf8_lossy(key).into_owned(), header.position));
        match (key, header.u32()?) {
            (b"general.alignment", U32) => alignment = header.u32()?,
            (b"split.no", U16) => part.index = header.u16()?,
            (b"split.count", U16) => part.count = header.u16()?,
            (b"general.alignment" | b"split.no" | b"split.count", _) => {
                return Err(invalid!("its `{}` has the wrong type", key.escape_ascii()));
            }
            (_, ty) => _ = value(header, ty, 0, false)?,
        }
    }
    ensure!(alignment.is_power_of_two(), "its alignment, {alignment}, is invalid");
    Ok((keys, alignment as usize, part))
}

/// The value of one of a file's [`Keys`].
pub fn value_at(file: &[u8], position: usize) -> Result<Value> {
    let mut header = Header::new(file)?;
    header.position = position;
    let ty = header.u32()?;
    value(&mut header, ty, 0, true)
}

/// The next value. Unless it `is_kept`, its strings and arrays are left empty.
fn value(header: &mut Header<'_>, ty: u32, nesting: u32, is_kept: bool) -> Result<Value> {
    ensure!(nesting <= MAX_NESTING, "its arrays are nested more than {MAX_NESTING} deep");
    Ok(match ty {
        0 => Value::Integer(u8::from_le_bytes(header.little_endian()?).into()),
        1 => Value::Integer(i8::from_le_bytes(header.little_endian()?).into()),
        U16 => Value::Integer(header.u16()?.into()),
        3 => Value::Integer(header.u16()?.cast_signed().into()),
        U32 => Value::Integer(header.u32()?.into()),
        5 => Value::Integer(header.u32()?.cast_signed().into()),
        6 => Value::Float(f32::from_bits(header.u32()?).into()),
        7 => Value::Bool(header.take(1)? != [0]),
        STRING => {
            let bytes = header.string()?;
            Value::Text(if is_kept {
                String::from_utf8_lossy(bytes).into_owned()
            } else {
                String::new()
            })
        }
        ARRAY => {
            let (ty, count) = (header.u32()?, header.size()?);
            // Each value takes a byte or more.
            Header::clone(header).take(count)?;
            let values = (0..count).map(|_| value(header, ty, nesting + 1, is_kept));
            Value::Array(values.filter(|it| is_kept || it.is_err()).collect::<Result<_>>()?)
        }
        10 => Value::Integer(header.u64()?.into()),
        11 => Value::Integer(header.u64()?.cast_signed().into()),
        12 => Value::Float(f64::from_bits(header.u64()?)),
        _ => return Err(invalid!("its metadata has a value of the unknown type {ty}")),
    })
}
