//! The part of a tensor that a slice, a load or a store moves.

use crate::{
    Tensor, TensorType,
    error::{Result, ensure},
    interp::Frame,
    ir::{Ir, Mixed},
};

/// An offset, a size and a stride for each dimension. Empty lists stand for the whole tensor.
#[derive(Clone, Default)]
pub(crate) struct Bounds {
    pub offsets: Vec<Mixed>,
    pub sizes: Vec<Mixed>,
    pub strides: Vec<Mixed>,
}

impl Bounds {
    /// The first `sizes` elements along each dimension.
    pub fn prefix(sizes: Vec<Mixed>) -> Self {
        let all = |value| vec![Mixed::Static(value); sizes.len()];
        Self { offsets: all(0), strides: all(1), sizes }
    }

    /// Whether they only cut off the end of each dimension.
    pub fn is_prefix(&self, ir: &Ir) -> bool {
        let all = |list: &[Mixed], value| list.iter().all(|&i| ir.as_static(i) == Some(value));
        all(&self.offsets, 0) && all(&self.strides, 1)
    }

    pub(super) fn lists(&self) -> [&[Mixed]; 3] {
        [&self.offsets, &self.sizes, &self.strides]
    }

    /// The sizes, as far as they are static.
    pub(super) fn shape(&self) -> Vec<Option<usize>> {
        self.sizes.iter().map(|size| size.dimension()).collect()
    }

    pub(super) fn check_rank(&self, whole: &TensorType) -> Result<()> {
        let complete = self.lists().iter().all(|list| list.len() == whole.rank());
        ensure!(complete, "needs an offset, a size and a stride for each dimension of {whole:#}");
        Ok(())
    }

    fn evaluate(&self, frame: &Frame, whole: &Tensor) -> Result<[Vec<usize>; 3]> {
        let rank = whole.shape().len();
        if self.sizes.is_empty() {
            return Ok([vec![0; rank], whole.shape().to_vec(), vec![1; rank]]);
        }
        Ok([frame.sizes(&self.offsets)?, frame.sizes(&self.sizes)?, frame.sizes(&self.strides)?])
    }

    /// This part of `whole`, with only the dimensions that are `kept`.
    pub(super) fn read(&self, frame: &Frame, whole: &Tensor, kept: &[usize]) -> Result<Tensor> {
        let [offsets, sizes, strides] = self.evaluate(frame, whole)?;
        let mut part = Tensor::zeros(whole.element(), &sizes)?;
        part.slice_from(whole, &offsets, &strides)?;
        part.reshaped(&Vec::from_iter(kept.iter().map(|&i| sizes[i])))
    }

    /// The opposite of [`Self::read`].
    pub(super) fn write(
        &self,
        frame: &Frame,
        whole: &mut Tensor,
        kept: &[usize],
        part: &Tensor,
    ) -> Result<()> {
        let [offsets, sizes, strides] = self.evaluate(frame, whole)?;
        let fits = kept.iter().map(|&i| &sizes[i]).eq(part.shape());
        ensure!(fits, "cannot store {:#} with sizes {sizes:?}", part.ty());
        whole.insert_from(&part.clone().reshaped(&sizes)?, &offsets, &strides)
    }
}

impl TensorType {
    /// Which dimensions of `window` this type has, when it may lack some of size 1.
    pub(super) fn dimensions_in(&self, window: &[Option<usize>]) -> Vec<usize> {
        let mut kept = Vec::new();
        for (i, &size) in window.iter().enumerate() {
            let has_no_spare = i + self.rank() >= window.len() + kept.len();
            if size != Some(1) || has_no_spare || self.shape.get(kept.len()) == Some(&size) {
                kept.push(i);
            }
        }
        kept
    }
}
