//! Which tile a matmul should use on a target.

use crate::{MatmulType, Target, Tile};

/// The tile of a type that has no generated kernel.
pub const PORTABLE: Tile = Tile::new(8, 8, 4);

/// The answer of `iree_uk_query_tile_sizes_2d`, which cannot depend on the matrices' sizes.
pub fn query(_target: Target, _ty: MatmulType) -> Tile {
    PORTABLE
}

/// Our fastest tile for a result of `rows` rows, or of any number if that is `None`.
pub fn tuned(_target: Target, _ty: MatmulType, _rows: Option<usize>) -> Tile {
    PORTABLE
}
