//! Parsing and printing the parameters of `#iree_encoding.encoding`. The spellings from before
//! and after that of `operand_index` are read too.

use tilewright_spec::Operand;

use super::{Parser, Print, Text, commas, emit};
use crate::data::{ElementType, Scalar};
use crate::error::{Result, error};
use crate::ir::{AffineMap, Attribute, Encoding};

const NARROW: [&str; 2] = ["matmul_narrow_M", "matmul_narrow_N"];

impl Parser<'_> {
    pub(super) fn encoding(&mut self) -> Result<Encoding> {
        let start = self.position();
        let (mut index, mut element_types, mut original_type) = (None, None, None);
        let (mut narrow, mut maps, mut round_dims_to) = ([None; 2], None, None);
        let mut iteration_sizes = Vec::new();
        let mut seen = Vec::new();
        self.list("<>", |p| {
            let start = p.position();
            let name = p.word("a parameter of the encoding")?;
            let span = p.span_from(start);
            let invalid = |why: &str| error!("`{name}` {why}").at(span);
            if seen.contains(&name) {
                return Err(invalid("is given twice"));
            }
            seen.push(name);
            p.expect("=")?;
            match name {
                "operand_index" => {
                    let number = p.scalar()?;
                    let operand = number.to_size().and_then(|index| Operand::ALL.get(index));
                    let operand = *operand.ok_or_else(|| invalid("must be 0, 1 or 2"))?;
                    index = Some((operand, number.element()));
                }
                "role" => {
                    let role = ["LHS", "RHS", "RESULT"].iter().position(|role| p.eat(role));
                    let role = role.ok_or_else(|| invalid("must be LHS, RHS or RESULT"))?;
                    index = Some((Operand::ALL[role], ElementType::Index));
                }
                "op_type" if p.eat("matmul") => {}
                "op_type" => return Err(invalid("must be `matmul`")),
                "iteration_sizes" => iteration_sizes = p.list("[]", Self::dimension)?,
                "element_types" => {
                    let types = p.list("[]", Self::element_type)?.try_into();
                    element_types = Some(types.map_err(|_| invalid("must be three types"))?);
                }
                "original_type" => original_type = Some(p.tensor_type()?),
                _ if NARROW.contains(&name) => {
                    let size = p.scalar()?;
                    size.to_size().ok_or_else(|| invalid("must be a size"))?;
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
        let (operand, index_type) = index.ok_or_else(|| missing("operand_index"))?;
        let element_types = element_types.ok_or_else(|| missing("element_types"))?;
        let mut encoding = Encoding {
            operand,
            index_type,
            element_types,
            original_type,
            narrow,
            maps,
            round_dims_to,
        };
        if !iteration_sizes.is_empty() {
            let mismatch = || self.error_from(start, "`iteration_sizes` does not fit the maps");
            let sum =
                encoding.contraction().filter(|sum| sum.loop_count() == iteration_sizes.len());
            let roles = sum.and_then(|sum| sum.roles()).ok_or_else(mismatch)?;
            encoding.narrow = Encoding::narrowest(&roles, &iteration_sizes);
        }
        Ok(encoding)
    }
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
