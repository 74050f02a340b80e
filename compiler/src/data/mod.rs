//! Numbers and tensors in memory, and plain loops that say what each op does to them.

mod contraction;
mod copy;
mod element;
mod nest;
mod number;
mod operation;
mod scalar;
mod tensor;
mod tiling;

pub(crate) use contraction::Contraction;
pub use element::{ElementType, mmt4d_type};
pub(crate) use element::{kernel_element, planned_type};
pub(crate) use nest::{Formula, Nest, Node, Subscript};
pub use number::Number;
pub(crate) use operation::{Form, Predicate, ScalarOp};
pub(crate) use scalar::Rounding;
pub use scalar::Scalar;
pub use tensor::Tensor;
pub(crate) use tilewright_encoding::Dim as Role;
pub(crate) use tiling::{Tiling, Transposes};

/// Visits every index of `shape` in row-major order. Each visit gets `N` offsets: the sums over
/// the dimensions of `offsets(dimension, position)`.
fn walk<const N: usize>(
    shape: &[usize],
    offsets: impl Fn(usize, usize) -> [usize; N],
    mut visit: impl FnMut([usize; N]),
) {
    fn from<const N: usize>(
        dimension: usize,
        base: [usize; N],
        shape: &[usize],
        offsets: &impl Fn(usize, usize) -> [usize; N],
        visit: &mut impl FnMut([usize; N]),
    ) {
        let Some(&size) = shape.get(dimension) else { return visit(base) };
        for position in 0..size {
            let step = offsets(dimension, position);
            from(dimension + 1, std::array::from_fn(|i| base[i] + step[i]), shape, offsets, visit);
        }
    }
    if !shape.contains(&0) {
        from(0, [0; N], shape, &offsets, &mut visit);
    }
}
