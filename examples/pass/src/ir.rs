//! A little IR: a network is a list of ops, each of which takes the matrix that the last one gave.

/// The number of rows is dynamic. Matrices are of f32, and row-major.
pub struct Network {
    /// The columns of the input.
    pub inputs: usize,
    /// What is done to it, in order.
    pub ops: Vec<Op>,
}

/// One step of a network.
pub enum Op {
    /// Multiplies by constant weights, which have a row for each column of the result.
    Linear {
        /// The columns of the result.
        outputs: usize,
        /// Its rows have as many numbers as the matrix before has columns.
        weights: Vec<f32>,
    },
    /// Adds its own number to each column.
    Bias(Vec<f32>),
    /// Makes each negative number zero.
    Relu,
}

impl Network {
    /// Two layers of 19 inputs, 37 hidden numbers and 5 outputs. Their small whole weights make every
    /// sum exact.
    pub fn example() -> Self {
        let numbers = |count: usize| (0..count).map(|i| (i * i % 7) as f32 - 2.0).collect();
        let linear = |outputs, inputs| Op::Linear { outputs, weights: numbers(outputs * inputs) };
        let ops = vec![
            linear(37, 19),
            Op::Bias(numbers(37)),
            Op::Relu,
            linear(5, 37),
            Op::Bias(numbers(5)),
        ];
        Self { inputs: 19, ops }
    }

    /// What the network means: its result for one row, in plain loops.
    pub fn evaluate(&self, row: &[f32]) -> Vec<f32> {
        self.ops.iter().fold(row.to_vec(), |x, op| match op {
            Op::Linear { weights, .. } => weights
                .chunks(x.len())
                .map(|w| w.iter().zip(&x).map(|(w, x)| w * x).sum())
                .collect(),
            Op::Bias(bias) => x.iter().zip(bias).map(|(x, bias)| x + bias).collect(),
            Op::Relu => x.iter().map(|x| x.max(0.0)).collect(),
        })
    }
}
