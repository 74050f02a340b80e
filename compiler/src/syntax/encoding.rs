//! Parsing and printing the parameters of `#iree_encoding.encoding`.

use tilewright_spec::Operand;

use super::{Parser, Print, Text, commas, emit};
use crate::{
    Scalar,
    error::{Error, Result},
    ir::{AffineMap, Attribute, Encoding},
};

const NARROW: [&str; 2] = ["matmul_narrow_M", "matmul_narrow_N"];

impl Parser<'_> {
    pub(super) fn encoding(&mut self) -> Result<Encoding> {
        let start = self.position();
        let (mut index, mut element_types, mut original_type) = (None, None, None);
        let (mut narrow, mut maps, mut round_dims_to) = ([None; 2], None, None);
        let mut seen = Vec::new();
        self.list("<>", |p| {
            let start = p.position();
            let name = p.word("a parameter of the encoding")?;
            let span = p.span_from(start);
            let invalid = |why: &str| Error::new(format!("`{name}` {why}")).at(span);
            if seen.contains(&name) {
                return Err(invalid("is given twice"));
            }
            seen.push(name);
            p.expect("=")?;
            match name {
                "operand_index" => {
                    let number = p.scalar()?;
                    let operand = natural(number).and_then(|index| Operand::ALL.get(index));
                    index = Some((*operand.ok_or_else(|| invalid("must be 0, 1 or 2"))?, number));
                }
                "element_types" => {
                    let types = p.list("[]", Self::element_type)?.try_into();
                    element_types = Some(types.map_err(|_| invalid("must be three types"))?);
                }
                "original_type" => original_type = Some(p.tensor_type()?),
                _ if NARROW.contains(&name) => {
                    let size = p.scalar()?;
                    natural(size).ok_or_else(|| invalid("must be a size"))?;
                    narrow[usize::from(name == NARROW[1])] = Some(size);
                }
                "user_indexing_maps" => {
                    let found = three_maps(p.attribute()?);
                    maps = Some(found.ok_or_else(|| invalid("must be three affine maps"))?);
                }
                "round_dims_to" => {
                    let found = three_sizes(p.attribute()?);
                    round_dims_to =
                        Some(found.ok_or_else(|| invalid("must be three positive sizes"))?);
                }
                _ => return Err(invalid("is not a parameter of an encoding")),
            }
            Ok(())
        })?;
        let missing = |name| self.error_from(start, format!("the encoding has no `{name}`"));
        let (operand, index) = index.ok_or_else(|| missing("operand_index"))?;
        let element_types = element_types.ok_or_else(|| missing("element_types"))?;
        let index_type = index.element();
        Ok(Encoding {
            operand,
            index_type,
            element_types,
            original_type,
            narrow,
            maps,
            round_dims_to,
        })
    }
}

fn natural(number: Scalar) -> Option<usize> {
    number.to_i64().try_into().ok().filter(|_| !number.element().is_float())
}

fn three_maps(attribute: Attribute) -> Option<[AffineMap; 3]> {
    let Attribute::Array(entries) = attribute else { return None };
    match <[_; 3]>::try_from(entries).ok()? {
        [Attribute::Map(lhs), Attribute::Map(rhs), Attribute::Map(out)] => Some([lhs, rhs, out]),
        _ => None,
    }
}

fn three_sizes(attribute: Attribute) -> Option<[usize; 3]> {
    let Attribute::Integers(sizes) = attribute else { return None };
    let positive = |size: i64| usize::try_from(size).ok().filter(|&size| size > 0);
    sizes.into_iter().map(positive).collect::<Option<Vec<_>>>()?.try_into().ok()
}

impl Print for Encoding {
    fn print(&self, out: &mut Text) {
        let index = Scalar::from_bits(self.index_type, self.operand as u64);
        emit!(out, "#iree_encoding.encoding<operand_index = ", index);
        emit!(out, ", element_types = [", commas(&self.element_types), "]");
        if let Some(ty) = &self.original_type {
            emit!(out, ", original_type = ", ty);
        }
        for (name, size) in NARROW.into_iter().zip(self.narrow) {
            if let Some(size) = size {
                emit!(out, ", ", name, " = ", size);
            }
        }
        if let Some(maps) = &self.maps {
            emit!(out, ", user_indexing_maps = [", commas(maps), "]");
        }
        if let Some(sizes) = &self.round_dims_to {
            emit!(out, ", round_dims_to = ", Attribute::from_sizes(sizes));
        }
        emit!(out, ">");
    }
}
