//! `#iree_encoding.encoding`: a promise that a tensor is one operand of a contraction.

use tilewright_spec::Operand;

use super::{AffineMap, TensorType};
use crate::{ElementType, Scalar};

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
    pub fn narrow_sizes(&self) -> [Option<usize>; 2] {
        self.narrow.map(|size| usize::try_from(size?.to_i64()).ok().filter(|&size| size > 0))
    }
}
