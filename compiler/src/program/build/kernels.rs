//! Dispatches that call kernels, and the layouts that no kernel makes.

use super::Builder;
use crate::data::{ElementType, Scalar, Tiling};
use crate::dialects::{Mmt4d, Planned};
use crate::error::Result;
use crate::ir::{Op, Value};
use crate::program::{Arithmetic, Known, Product, Relation, Size, Term, View, Work};

/// The elements that one workgroup packs or unpacks: some tens of microseconds.
const WORKGROUP_ELEMENTS: Size = Size::Fixed(1 << 17);

/// The rows of an mmt4d's workgroup. It reads all of the RHS, which this many rows pay for.
const WORKGROUP_ROWS: Size = Size::Fixed(128);

impl Builder<'_> {
    /// The size of a tile along each flat dimension, once the tiles are required to cover it.
    fn tiles(&mut self, tiling: &Tiling, flat: &[Size], packed: &[Size]) -> Result<Vec<Size>> {
        let mut tiles = vec![Size::ONE; flat.len()];
        for (&dimension, &tile) in tiling.inner.iter().zip(&packed[flat.len()..]) {
            self.require(Relation::Valid, Size::ONE, tile)?;
            tiles[dimension] = tile;
        }
        for (&dimension, &count) in tiling.outer.iter().zip(packed) {
            let covered = self.sizes().mul(count, tiles[dimension]);
            self.require(Relation::Within, flat[dimension], covered)?;
        }
        Ok(tiles)
    }

    /// A pack whose first two operands are the flat tensor and the destination.
    pub(super) fn pack(
        &mut self,
        op: &Op,
        tiling: &Tiling,
        padding: Option<Value>,
    ) -> Result<View> {
        let (flat, shape) = (self.view(op.operands[0])?, self.shape(op.operands[1]).to_vec());
        let (rank, element) = (flat.shape.len(), flat.element);
        let tiles = self.tiles(tiling, &flat.shape, &shape)?;
        let flat = flat.permuted(&tiling.outer);
        let padding = match padding {
            Some(value) => self.padding(value, element)?,
            None => self.zeros(element, &[])?,
        };
        if let (Some(transposed), Some(padding)) =
            (kernel_layout(tiling, element), self.as_splat(&padding))
        {
            let packed = self.allocate(element, &shape);
            let batch = packed.with_rank(5);
            let row = self.sizes().product(&batch.shape[2..]);
            let rows = self.sizes().blocks(WORKGROUP_ELEMENTS, row);
            let tile = self.tile(&batch.shape[..2], rows);
            let work = Work::Pack { transposed, padding };
            self.dispatch(work, vec![flat.with_rank(3)], vec![batch], tile);
            return Ok(packed);
        }
        // Whole tiles make the packed tensor a view: each dimension is cut into a count and a tile.
        let cut: Vec<_> =
            tiling.outer.iter().zip(&shape).flat_map(|(&i, &count)| [count, tiles[i]]).collect();
        let padded: Vec<_> = cut.chunks(2).map(|pair| self.sizes().product(pair)).collect();
        let padding = padding.spread(self.sizes(), &[], &padded);
        let padded = self.surround(&flat, vec![Size::ZERO; rank], &padding);
        let cut = padded.expanded(self.sizes(), &pairs(rank), &cut);
        let within =
            tiling.inner.iter().map(|&dimension| 2 * position(&tiling.outer, dimension) + 1);
        Ok(cut.permuted(&Vec::from_iter((0..rank).map(|i| 2 * i).chain(within))))
    }

    /// A pack's padding. A kernel's call has its bits in an i64.
    fn padding(&mut self, value: Value, element: ElementType) -> Result<View> {
        if let Some(constant) = self.ir.as_constant(value) {
            return self.splat(Scalar::from_bits(element, constant.bits()), &[]);
        }
        let bits = self.view(value)?;
        Ok(self.low_bits(&bits, element))
    }

    /// An unpack whose first two operands are the packed tensor and the destination.
    pub(super) fn unpack(&mut self, op: &Op, tiling: &Tiling) -> Result<View> {
        let (packed, shape) = (self.view(op.operands[0])?, self.shape(op.operands[1]).to_vec());
        let (rank, element) = (shape.len(), packed.element);
        let tiles = self.tiles(tiling, &shape, &packed.shape)?;
        let counts = (0..rank).map(|dimension| position(&tiling.outer, dimension));
        let in_order = Tiling { outer: (0..rank).collect(), inner: tiling.inner.clone() };
        let packed = packed.permuted(&Vec::from_iter(counts.chain(rank..packed.shape.len())));
        if let Some(transposed) = kernel_layout(&in_order, element) {
            let (packed, flat) =
                (self.dense_from(&packed, rank).with_rank(5), self.allocate(element, &shape));
            let (batch, height) = (flat.with_rank(3), tiles[rank - 2]);
            let row = self.sizes().mul(height, batch.shape[2]);
            let rows = self.sizes().blocks(WORKGROUP_ELEMENTS, row);
            let rows = self.sizes().mul(rows, height);
            let tile = self.tile(&batch.shape[..2], rows);
            self.dispatch(Work::Unpack { transposed }, vec![packed], vec![batch], tile);
            return Ok(flat);
        }
        let within = |dimension| tiling.inner.iter().position(|&tiled| tiled == dimension);
        let cut = packed.arranged((0..rank).flat_map(|i| [Some(i), within(i).map(|j| rank + j)]));
        Ok(View { shape, ..self.collapse(&cut, &pairs(rank)) })
    }

    /// An mmt4d, or a batch of them.
    pub(super) fn mmt4d(&mut self, call: Mmt4d, [lhs, rhs, start]: [Value; 3]) -> Result<View> {
        let mut inputs = Vec::new();
        for value in [lhs, rhs] {
            let view = self.view(value)?.with_rank(5);
            // A panel has to start on a whole byte.
            let is_fit = view.element.bytes().is_some() || self.is_whole(&view);
            inputs.push(if is_fit { self.dense_from(&view, 2) } else { self.copy(&view) });
        }
        let out = self.sums(start, call.accumulate)?;
        let (batch, sizes) = (out.with_rank(5), self.sizes());
        let (panels, across) = (sizes.blocks(WORKGROUP_ROWS, batch.shape[3]), batch.shape[2]);
        let across = sizes.binary(Arithmetic::Max, across, Size::ONE);
        let grain = sizes.mul(panels, across);
        let tile = self.tile(&batch.shape[..3], grain);
        self.dispatch(Work::Mmt4d(call), inputs, vec![batch], tile);
        Ok(out)
    }

    /// The result of a kernel, holding `start` if the kernel adds to it.
    fn sums(&mut self, start: Value, accumulate: bool) -> Result<View> {
        let view = self.view(start)?;
        if accumulate { self.writable(start) } else { Ok(self.allocate(view.element, &view.shape)) }
    }

    /// The same matmul with a constant LHS on the right, where it can be prepacked. That would only
    /// slow an f32 matrix, which is read where it lies, unless it multiplies a vector.
    fn with_weights_last(&mut self, planned: Planned) -> Result<Planned> {
        let [lhs, rhs] = [self.view(planned.lhs)?, self.view(planned.rhs)?];
        let [_, rhs_axes, [_, rows, _]] = planned.axes();
        let is_packed =
            lhs.element != ElementType::F32 || rhs.arranged(rhs_axes).shape[2] == Size::ONE;
        let gains =
            is_packed && self.known(&lhs) == Known::AtSetup && self.known(&rhs) > Known::AtSetup;
        Ok(rows.filter(|_| gains).and_then(|rows| planned.with_columns(rows)).unwrap_or(planned))
    }

    pub(super) fn matmul(&mut self, planned: Planned) -> Result<View> {
        let planned = self.with_weights_last(planned)?;
        let (axes, optional, Planned { ty, lhs, rhs, start, function, clamp, .. }) =
            (planned.axes(), planned.optional(), planned);
        let start_view = self.view(start)?;
        let accumulate = self.as_splat(&start_view).is_none_or(|value| value.bits() != 0);
        let result = self.sums(start, accumulate)?;
        let (lhs, mut rhs) = (self.view(lhs)?.arranged(axes[0]), self.view(rhs)?.arranged(axes[1]));
        if rhs.element.bytes().is_none() && rhs.offset != Size::ZERO {
            rhs = self.copy(&rhs);
        }

        let is_shared = rhs.shape[0] == Size::ONE || rhs.strides[0] == Size::ZERO;
        let first = rhs.arranged([None, Some(1), Some(2)]);
        let prepacked = is_shared && self.known(&first) == Known::AtSetup;
        if prepacked {
            let bytes =
                self.sizes().term(Term::PackedBytes { ty, k: rhs.shape[1], n: rhs.shape[2] });
            rhs = self.allocate(ElementType::U8, &[bytes]);
            let summary = std::mem::replace(&mut self.summary, "pack_rhs".into());
            self.dispatch(Work::Prepack(ty), vec![first], vec![rhs.clone()], Vec::new());
            self.summary = summary;
        }

        let mut inputs = vec![lhs, rhs];
        for (place, value) in optional.into_iter().enumerate() {
            let Some(view) = value.map(|it| self.view(it)).transpose()? else { continue };
            inputs.push(if place < 2 { self.dense_from(&view, 0) } else { view.arranged(axes[2]) });
        }
        let product = Product {
            ty,
            accumulate,
            prepacked,
            optional: optional.map(|it| it.is_some()),
            function,
            clamp,
        };
        self.dispatch(Work::Matmul(product), inputs, vec![result.arranged(axes[2])], Vec::new());
        Ok(result)
    }
}

/// Whether the tiles are stored column by column, if a kernel knows the layout: tiles of a matrix,
/// or of a batch of them.
fn kernel_layout(tiling: &Tiling, element: ElementType) -> Option<bool> {
    let (&[rows, columns] | &[_, rows, columns]) = &tiling.outer[..] else { return None };
    let orders = [[rows, columns], [columns, rows]];
    let transposed = orders.iter().position(|order| tiling.inner == order)? == 1;
    [8, 16, 32].contains(&element.bits()).then_some(transposed)
}

fn pairs(count: usize) -> Vec<std::ops::Range<usize>> {
    (0..count).map(|i| 2 * i..2 * i + 2).collect()
}

fn position(permutation: &[usize], of: usize) -> usize {
    permutation.iter().position(|&found| found == of).expect("a permutation has every dimension")
}
