//! `#iree_encoding.encoding`: a promise that a tensor is one operand of a contraction.

use tilewright_spec::Operand;

use super::{AffineMap, TensorType};
use crate::data::{Contraction, ElementType, Role, Scalar};
use crate::error::{Result, ensure, error};

/// What the choice of a tile needs to know about the op that will use a tensor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Encoding {
    pub operand: Operand,
    /// The type that `operand_index` is written with. It means nothing, but MLIR prints it back.
    pub index_type: ElementType,
    pub element_types: [ElementType; 3],
    /// The tensor's type before it was padded.
    pub original_type: Option<TensorType>,
    /// M and N, each only if it is small enough to call for a narrow tile.
    pub narrow: [Option<Scalar>; 2],
    pub maps: Option<[AffineMap; 3]>,
    /// The multiples of M, N and K that the host sizes the tensor's buffer by.
    pub round_dims_to: Option<[usize; 3]>,
}

impl Encoding {
    /// What to record as narrow, given some loops' roles and sizes.
    pub fn narrowest(roles: &[Role], sizes: &[Option<usize>]) -> [Option<Scalar>; 2] {
        let narrow = tilewright_encoding::Encoding::narrowest(roles, |_, place| sizes[place]);
        narrow.map(|size| size.map(|size| Scalar::index(size as i64)))
    }

    /// The loops that the maps describe.
    pub fn contraction(&self) -> Option<Contraction> {
        let maps = self.maps.as_ref()?;
        let subscripts: Vec<_> = maps.iter().map(AffineMap::subscripts).collect::<Option<_>>()?;
        Contraction::of_maps(&subscripts, maps[0].dimensions)
    }

    pub fn narrow_sizes(&self) -> [Option<usize>; 2] {
        self.narrow.map(|size| size?.to_size().filter(|&size| size > 0))
    }

    /// The role of each dimension of each operand of the op that this describes.
    pub fn roles(&self) -> Result<[Vec<Role>; 3]> {
        ensure!(self.maps.is_some(), "has an encoding with no `user_indexing_maps`");
        let roles = self.contraction().and_then(|sum| sum.encodable());
        roles.ok_or_else(|| error!("has an encoding whose maps are not those of a matmul"))
    }
}

impl TensorType {
    /// The role of each dimension of an encoded tensor.
    pub(crate) fn roles(&self) -> Result<Vec<Role>> {
        let encoding = self.encoding().ok_or_else(|| error!("needs an encoded tensor"))?;
        let roles = encoding.roles()?[encoding.operand as usize].clone();
        ensure!(roles.len() == self.rank(), "has an encoding whose map does not fit {self:#}");
        Ok(roles)
    }

    /// The dimensions that `round_dims_to` applies to, in the order M, N, K, with their multiples.
    pub(crate) fn roundings(&self) -> Result<Vec<(usize, usize)>> {
        let Some(multiples) = self.encoding().and_then(|encoding| encoding.round_dims_to) else {
            return Ok(Vec::new());
        };
        let roles = self.roles()?;
        let find = |(role, multiple)| Some((roles.iter().position(|&r| r == role)?, multiple));
        Ok([Role::M, Role::N, Role::K].into_iter().zip(multiples).filter_map(find).collect())
    }
}
