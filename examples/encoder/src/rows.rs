//! What is done to each row between the matmuls.

use tilewright::Function;

/// Combines a term for each of `values`. Keeping several partial results lets the compiler use vectors.
fn fold(
    values: &[f32],
    start: f32,
    term: impl Fn(f32) -> f32,
    combine: impl Fn(f32, f32) -> f32,
) -> f32 {
    let ((whole, rest), mut lanes) = (values.as_chunks::<16>(), [start; 16]);
    for values in whole {
        lanes.iter_mut().zip(values).for_each(|(lane, &value)| *lane = combine(*lane, term(value)));
    }
    for half in [8, 4] {
        (0..half).for_each(|at| lanes[at] = combine(lanes[at], lanes[at + half]));
    }
    lanes[..4].iter().copied().chain(rest.iter().map(|&value| term(value))).fold(start, &combine)
}

pub fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    fold(values, 0.0, term, |a, b| a + b)
}

/// Gives each row a mean of 0 and a variance of 1, and then a factor and a term for each column.
pub struct Norm {
    pub factors: Vec<f32>,
    pub terms: Vec<f32>,
}

impl Norm {
    pub fn apply(&self, rows: &mut [f32]) {
        let width = self.factors.len();
        for row in rows.chunks_mut(width) {
            let mean = sum(row, |x| x) / width as f32;
            let variance = sum(row, |x| (x - mean) * (x - mean)) / width as f32;
            let scale = (variance + 1e-12).sqrt().recip();
            for ((x, factor), term) in row.iter_mut().zip(&self.factors).zip(&self.terms) {
                *x = (*x - mean) * scale * factor + term;
            }
        }
    }
}

/// All of a softmax of each row times `scale`, but for its last step. The `factors` would make each row sum to 1.
pub fn softmax(rows: &mut [f32], scale: f32, factors: &mut [f32]) {
    /// So many rows stay in the nearest cache.
    const TOGETHER: usize = 16;
    let width = rows.len() / factors.len();
    for (rows, factors) in rows.chunks_mut(TOGETHER * width).zip(factors.chunks_mut(TOGETHER)) {
        for row in rows.chunks_mut(width) {
            let greatest = fold(row, f32::MIN, |x| x, |a, b| if a > b { a } else { b });
            row.iter_mut().for_each(|x| *x = (*x - greatest) * scale);
        }
        tilewright::apply(Function::Exp, rows);
        rows.chunks(width).zip(factors).for_each(|(row, factor)| *factor = sum(row, |x| x).recip());
    }
}
