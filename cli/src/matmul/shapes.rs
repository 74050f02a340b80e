//! NumPy's rules for the shapes of a matmul, and the batches that they come to.

use anyhow::{Result, bail, ensure};

/// A dimension along which matrices follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub len: usize,
    /// How many matrices of A, and of B, a step along it moves by. Broadcasting makes that 0.
    pub steps: [usize; 2],
}

impl Axis {
    /// The axis of a single matrix.
    pub const UNIT: Self = Self { len: 1, steps: [0, 0] };
}

/// The shapes of `a @ b`.
#[derive(Debug)]
pub struct Shapes {
    /// M, N and K.
    pub size: [usize; 3],
    pub result: Vec<usize>,
    /// The batch dimensions from the innermost out, merged wherever one continues another.
    pub axes: Vec<Axis>,
}

impl Shapes {
    pub fn new(a: &[usize], b: &[usize], transpose_b: bool) -> Result<Self> {
        // A vector is a row of A or a column of B, and the result lacks that dimension.
        let (a_batch, m, k) = match *a {
            [] => bail!("A has no dimensions"),
            [k] => (&[][..], None, k),
            [ref batch @ .., m, k] => (batch, Some(m), k),
        };
        let (b_batch, depth, n) = match *b {
            [] => bail!("B has no dimensions"),
            [k] => (&[][..], k, None),
            [ref batch @ .., n, k] if transpose_b => (batch, k, Some(n)),
            [ref batch @ .., k, n] => (batch, k, Some(n)),
        };
        let name = if transpose_b { "the transposed B" } else { "B" };
        ensure!(k == depth, "A has {k} columns, but {name} has {depth} rows");

        let axes = broadcast([a_batch, b_batch])?;
        let result = axes.iter().rev().map(|axis| axis.len).chain(m).chain(n).collect();
        Ok(Self { size: [m.unwrap_or(1), n.unwrap_or(1), k], result, axes: merged(axes) })
    }
}

/// Which matrices of A and B meet at a position along `axes`.
pub fn operands_at(axes: &[Axis], mut position: usize) -> [usize; 2] {
    axes.iter().fold([0, 0], |matrices, axis| {
        let index = position % axis.len;
        position /= axis.len;
        [0, 1].map(|side| matrices[side] + index * axis.steps[side])
    })
}

fn broadcast(batches: [&[usize]; 2]) -> Result<Vec<Axis>> {
    let mut inside = [1, 1];
    let axis = |depth| {
        let lens @ [a, b] = batches.map(|batch| *batch.iter().rev().nth(depth).unwrap_or(&1));
        ensure!(a == b || a == 1 || b == 1, "batches of {a} and {b} cannot be broadcast together");
        let steps = [0, 1].map(|side| if lens[side] == 1 { 0 } else { inside[side] });
        inside = [inside[0] * a, inside[1] * b];
        Ok(Axis { len: if a == 1 { b } else { a }, steps })
    };
    (0..batches[0].len().max(batches[1].len())).map(axis).collect()
}

fn merged(mut axes: Vec<Axis>) -> Vec<Axis> {
    axes.retain(|axis| axis.len != 1);
    axes.dedup_by(|outer, inner| {
        let continues = outer.steps == inner.steps.map(|step| step * inner.len);
        // This can saturate only if the result is too large to make.
        inner.len = inner.len.saturating_mul(if continues { outer.len } else { 1 });
        continues
    });
    axes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dimensions_that_continue_each_other_are_one_batch() {
        let axes = |a, b| Shapes::new(a, b, false).unwrap().axes;
        assert_eq!(axes(&[2, 1, 3, 5, 6], &[2, 1, 3, 6, 7]), [Axis { len: 6, steps: [1, 1] }]);
        assert_eq!(axes(&[2, 3, 5, 6], &[6, 7]), [Axis { len: 6, steps: [1, 0] }]);
        let crossed = [Axis { len: 3, steps: [0, 1] }, Axis { len: 2, steps: [1, 0] }];
        assert_eq!(axes(&[2, 1, 5, 6], &[3, 6, 7]), crossed);
    }
}
