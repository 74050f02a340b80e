//! Causal attention, with rotary positions and heads that share their keys and values.

use tilewright::{Mat, MatMut, MatRef, Matmul, Result};

use crate::Config;

/// One layer's keys and values, of all the tokens so far. Both lie as a matmul reads its RHS fastest,
/// with the columns side by side.
#[derive(Clone, Default)]
pub struct Cache {
    tokens: usize,
    /// A column for each token, and room for more in each row.
    keys: Vec<f32>,
    /// A row for each token.
    values: Vec<f32>,
}

impl Cache {
    /// Adds some tokens, which have a row each in both matrices.
    pub fn extend(&mut self, keys: &Mat<f32>, values: &Mat<f32>) {
        let [count, width] = keys.shape();
        let (before, room) = (self.tokens, self.keys.len() / width);
        self.tokens += count;
        if self.tokens > room {
            // Rows of an odd number of cache lines do not compete for the same places in the cache.
            let wider = 16 * (self.tokens.div_ceil(8) | 1);
            let at = |index: usize| {
                (index % wider < before).then(|| self.keys[index / wider * room + index % wider])
            };
            self.keys = (0..width * wider).map(|index| at(index).unwrap_or(0.0)).collect();
        }
        let room = self.keys.len() / width;
        for (index, &number) in keys.as_slice().iter().enumerate() {
            self.keys[index % width * room + before + index / width] = number;
        }
        self.values.extend(values.as_slice());
    }
}

/// The sines and cosines that tell some tokens their positions.
pub struct Rotation {
    angles: Vec<Vec<(f32, f32)>>,
    /// Whether a number's partner is its neighbour, as in GGUF. If not, it is in the other half of its head.
    has_neighbours: bool,
}

impl Rotation {
    pub fn new(config: &Config, positions: std::ops::Range<usize>, has_neighbours: bool) -> Self {
        let pairs = config.head_size() / 2;
        let frequency = |pair| 1.0 / config.rope_theta.powf(pair as f32 / pairs as f32);
        let angles = |at| (0..pairs).map(|pair| (at as f32 * frequency(pair)).sin_cos()).collect();
        Self { angles: positions.map(angles).collect(), has_neighbours }
    }

    /// Turns each head of each row.
    pub fn apply(&self, mut x: Mat<f32>) -> Mat<f32> {
        let [_, width] = x.shape();
        for (row, angles) in x.as_mut_slice().chunks_mut(width).zip(&self.angles) {
            for head in row.chunks_mut(2 * angles.len()) {
                for (pair, (sin, cos)) in angles.iter().enumerate() {
                    let [a, b] = if self.has_neighbours {
                        [2 * pair, 2 * pair + 1]
                    } else {
                        [pair, pair + angles.len()]
                    };
                    (head[a], head[b]) =
                        (head[a] * cos - head[b] * sin, head[b] * cos + head[a] * sin);
                }
            }
        }
        x
    }
}

/// Mixes the values for each row of `queries`, which are the last tokens in the cache.
pub fn attend(config: &Config, queries: &Mat<f32>, cache: &Cache) -> Result<Mat<f32>> {
    let ([rows, width], size, stride) = (queries.shape(), config.head_size(), config.key_size());
    let (seen, room, sharing) = (cache.tokens, cache.keys.len() / stride, width / stride);
    let (mut scores, mut mixed) = (vec![0.0; sharing * rows * seen], Mat::zeros(rows, width)?);
    // The heads that share keys are one batch, and strides pick them out with no copy.
    for start in (0..stride).step_by(size) {
        let k = MatRef::strided(&cache.keys[start * room..], size, seen, [room, 1])?;
        let q = MatRef::strided(&queries.as_slice()[start * sharing..], rows, size, [width, 1])?;
        let out = MatMut::row_major(&mut scores, rows, seen)?.batch(sharing, rows * seen)?;
        Matmul::new(q.batch(sharing, size)?, k).run(out)?;

        for (index, row) in scores.chunks_mut(seen).enumerate() {
            let (past, future) = row.split_at_mut(seen - rows + index % rows + 1);
            softmax(past, (size as f32).sqrt().recip());
            // A sum runs in the order of the tokens, so zeros at its end leave its bits alone.
            future.fill(0.0);
        }

        let v = MatRef::strided(&cache.values[start..], seen, size, [stride, 1])?;
        let shares = MatRef::row_major(&scores, rows, seen)?.batch(sharing, rows * seen)?;
        let out = &mut mixed.as_mut_slice()[start * sharing..];
        let out = MatMut::strided(out, rows, size, [width, 1])?.batch(sharing, size)?;
        Matmul::new(shares, v).run(out)?;
    }
    Ok(mixed)
}

fn softmax(scores: &mut [f32], scale: f32) {
    let greatest = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    scores.iter_mut().for_each(|score| *score = ((*score - greatest) * scale).exp());
    let sum: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= sum);
}
