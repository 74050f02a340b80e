//! From what is known of a matmul to the tile that it has on a target.

use crate::{Dim, Error, Layout, Result};
use tilewright_spec::{Arch, Element, Features, MatmulType, Operand, Target, Tile, choice, flags};

/// An M or N below this gets a narrow tile.
const NARROW: usize = 16;

/// Whose tiles to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tiles {
    /// Those of IREE's release of July 2024, whether or not they have a generated kernel here.
    Iree,
    /// Those of our fastest kernels. They may change between releases.
    Tuned,
}

/// A matmul before its target is known: what IREE records in an `#iree_encoding.encoding`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoding {
    /// `None` is a type that no kernel has.
    pub(crate) elements: [Option<Element>; 3],
    pub(crate) dims: [Vec<Dim>; 3],
    pub(crate) sizes: [Option<usize>; 4],
    narrow: [Option<usize>; 2],
    round_dims_to: Option<[usize; 3]>,
}

/// A matmul whose tile is chosen, from [`Encoding::materialize`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Materialized {
    pub(crate) encoding: Encoding,
    pub(crate) features: Features,
    tile: Tile,
    transposed: bool,
}

impl Encoding {
    /// An M×K matrix times a K×N one, with these LHS, RHS and result elements. All sizes are dynamic.
    pub fn matmul(elements: [Element; 3]) -> Self {
        Self::new(elements, "mk,kn,mn").expect("those are a matmul's")
    }

    /// Any other matmul. `dims` has a letter for each dimension of each operand, outermost first.
    ///
    /// So `mk,nk,mn` has an RHS that is stored N×K, `mk,k,m` multiplies by a vector, and
    /// `bmk,bkn,bmn` is a batch.
    ///
    /// # Errors
    ///
    /// [`Error::Dimensions`] unless it has a K, and an M or an N, each once in just its own operands.
    pub fn new(elements: [Element; 3], dims: &str) -> Result<Self> {
        let dim = |letter| Some(Dim::ALL["bmnk".find(letter)?]);
        let lists: Option<Vec<_>> =
            dims.split(',').map(|it| it.trim().chars().map(dim).collect()).collect();
        let is_matmul = |lists: &[Vec<Dim>; 3]| {
            let counts =
                |dim| lists.each_ref().map(|it| it.iter().filter(|&&it| it == dim).count());
            let [batch, m, n, k] = Dim::ALL.map(counts);
            let optional = [(batch, [1, 1, 1]), (m, [1, 0, 1]), (n, [0, 1, 1])];
            optional.iter().all(|(found, own)| found == own || *found == [0; 3])
                && k == [1, 1, 0]
                && m != n
        };
        let lists = lists.and_then(|lists| lists.try_into().ok()).filter(is_matmul);
        let dims = lists.ok_or_else(|| Error::Dimensions(dims.into()))?;
        Ok(Self::recorded(elements.map(Some), dims, [None; 2], None).narrowed())
    }

    /// An encoding as IREE's attribute has it, with no size but a narrow M or N.
    #[doc(hidden)]
    pub fn recorded(
        elements: [Option<Element>; 3],
        dims: [Vec<Dim>; 3],
        narrow: [Option<usize>; 2],
        round_dims_to: Option<[usize; 3]>,
    ) -> Self {
        Self { elements, dims, sizes: [None; 4], narrow, round_dims_to }
    }

    /// Makes a dimension static. An M or an N below 16 gets a tile with fewer rows.
    #[must_use]
    pub fn size(mut self, dim: Dim, size: usize) -> Self {
        self.sizes[dim as usize] = Some(size);
        self.narrowed()
    }

    /// Takes only a tile that divides these multiples of M, N and K. So a buffer whose sizes are rounded
    /// up to them has room for the packed operand on any target.
    #[must_use]
    pub fn round_dims_to(self, multiples: [usize; 3]) -> Self {
        Self { round_dims_to: Some(multiples), ..self }
    }

    fn narrowed(self) -> Self {
        Self { narrow: Self::narrowest(&self.dims[2], |dim, _| self.sizes[dim as usize]), ..self }
    }

    /// What to record as narrow, given the size of each of `dims` by its place: the smaller of M and N.
    /// On a tie that is M, which needs no transposition. A vector has a size of 1 for the one it lacks.
    #[doc(hidden)]
    pub fn narrowest(
        dims: &[Dim],
        size: impl Fn(Dim, usize) -> Option<usize>,
    ) -> [Option<usize>; 2] {
        let narrow = |dim| {
            let size =
                dims.iter().position(|&it| it == dim).map_or(Some(1), |place| size(dim, place));
            size.filter(|size| (1..NARROW).contains(size))
        };
        match (narrow(Dim::M), narrow(Dim::N)) {
            (Some(m), Some(n)) if n < m => [None, Some(n)],
            (Some(m), _) => [Some(m), None],
            (None, n) => [None, n],
        }
    }

    /// Chooses the tile for a target.
    ///
    /// # Errors
    ///
    /// [`Error::Untiled`] if there is none, and [`Error::TooLarge`].
    pub fn materialize(&self, target: Target, tiles: Tiles) -> Result<Materialized> {
        // A call can tell the library of no other features.
        let target =
            Target { features: Features::from_cpu_data(target.features.cpu_data()), ..target };
        let tile = |rows, fits: &dyn Fn(Tile) -> bool| match tiles {
            Tiles::Iree => choice::iree::tile(target, self.elements, rows, fits),
            Tiles::Tuned => {
                let (ty, best) = (self.ty()?, choice::tuned(target, self.ty()?, rows));
                let lower = (1..best.m0).rev().map(|rows| choice::tuned(target, ty, Some(rows)));
                [best].into_iter().chain(lower).find(|&tile| fits(tile))
            }
        };
        self.tiled(target, tiles, tile)
    }

    /// The same for IREE's portable back end, VMVX.
    #[doc(hidden)]
    pub fn materialize_portably(&self, tiles: Tiles) -> Result<Materialized> {
        let target = Target::new(Arch::Other, Features::NONE);
        self.tiled(target, tiles, |rows, fits| {
            Some(choice::iree::narrowed(choice::PORTABLE, rows, fits))
        })
    }

    /// `tile` is given the rows if they are few, and a test of what it may answer.
    fn tiled(
        &self,
        target: Target,
        tiles: Tiles,
        tile: impl Fn(Option<usize>, &dyn Fn(Tile) -> bool) -> Option<Tile>,
    ) -> Result<Materialized> {
        let ([m, n], [lhs, rhs, _]) = (self.narrow, self.elements);
        // No kernel has its narrower operand on the left.
        let may_transpose = tiles == Tiles::Iree || lhs == rhs;
        let transposed = may_transpose && n.is_some_and(|n| m.is_none_or(|m| n < m));
        let fits = |Tile { m0, n0, k0 }| {
            let sizes = if transposed { [n0, m0, k0] } else { [m0, n0, k0] };
            self.round_dims_to
                .into_iter()
                .flatten()
                .zip(sizes)
                .all(|(bound, size)| bound.is_multiple_of(size))
        };
        let tile = tile(if transposed { n } else { m }, &fits).ok_or(Error::Untiled)?;
        let matmul =
            Materialized { encoding: self.clone(), features: target.features, tile, transposed };
        let is_spanned =
            Operand::ALL.into_iter().all(|operand| matmul.operand(operand).is_spanned());
        is_spanned.then_some(matmul).ok_or(Error::TooLarge)
    }

    /// The type of mmt4d for its elements, if the ABI has one.
    pub(crate) fn ty(&self) -> Option<MatmulType> {
        let [lhs, rhs, out] = self.elements;
        MatmulType::of([lhs?, rhs?, out?]).filter(|&ty| flags::MMT4D_TYPE.encode(ty).is_some())
    }
}

impl Materialized {
    /// The tile of the mmt4d.
    pub fn tile(&self) -> Tile {
        self.tile
    }

    /// Whether the mmt4d computes the transposed product, with the RHS on its left. Tiles narrow only
    /// along M, so that is how a narrow N is served. The layouts and the calls allow for it.
    pub fn is_transposed(&self) -> bool {
        self.transposed
    }

    /// The dimensions in the order in which the mmt4d has them.
    #[doc(hidden)]
    pub fn order(&self) -> [Dim; 4] {
        if self.transposed { [Dim::Batch, Dim::N, Dim::M, Dim::K] } else { Dim::ALL }
    }

    /// How one operand is packed. [`Operand`] lists them in the order of IREE's `operand_index`.
    pub fn operand(&self, operand: Operand) -> Layout<'_> {
        Layout { matmul: self, operand }
    }
}
