//! The layout of a packed tensor.

/// How `tensor.pack` cuts a flat tensor into tiles. The packed tensor has one outer dimension for
/// each flat one, and then one inner dimension for each that is tiled. Its shape says how large
/// the tiles are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tiling {
    /// The flat dimension of each outer one.
    pub outer: Vec<usize>,
    /// The flat dimension of each inner one.
    pub inner: Vec<usize>,
}

impl Tiling {
    /// That of a matrix, given whether its outer and its inner dimensions have the columns first.
    pub fn of_matrix(transposes: [bool; 2]) -> Self {
        let [outer, inner] =
            transposes.map(|swapped| if swapped { vec![1, 0] } else { vec![0, 1] });
        Self { outer, inner }
    }

    /// The opposite, if it cuts both dimensions of a matrix.
    pub fn transposes(&self) -> Option<[bool; 2]> {
        let (&[outer, _], &[inner, _]) = (&self.outer[..], &self.inner[..]) else { return None };
        Some([outer == 1, inner == 1])
    }

    /// The size of a tile along a flat dimension, among the sizes of the inner dimensions or of
    /// the whole packed tensor. There is none if that dimension is not tiled.
    pub fn tile<T: Copy>(&self, flat: usize, sizes: &[T]) -> Option<T> {
        let inner = self.inner.iter().position(|&tiled| tiled == flat)?;
        Some(sizes[sizes.len() - self.inner.len() + inner])
    }
}
