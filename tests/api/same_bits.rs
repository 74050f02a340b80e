//! Inexact floats have the bits of one chain of fused multiply-adds, however they are computed.

use rayon::ThreadPoolBuilder;
use tilewright::{Arch, Cpu, Features, Mat, MatMut, MatRef, Matmul, PackedRhs};

use crate::has_fused_multiply_add;

/// A linear layer, with sizes that leave an edge in any tile.
struct Layer {
    x: Mat<f32>,
    w: Mat<f32>,
    bias: Mat<f32>,
}

impl Layer {
    fn new([m, n, k]: [usize; 3]) -> Self {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut random = |rows, cols| Mat::from_fn(rows, cols, |_, _| rng.f32() - 0.5).unwrap();
        Self { x: random(m, k), w: random(k, n), bias: random(1, n) }
    }

    fn small() -> Self {
        Self::new([14, 37, 45])
    }

    fn plain(&self) -> Matmul<'_, f32, f32, f32> {
        Matmul::new(self.x.view(), self.w.view())
    }

    /// The bits of the rows that `run` writes for `matmul` with this layer's bias.
    fn bits_from<'a>(
        &'a self,
        matmul: Matmul<'a, f32, f32, f32>,
        run: impl FnOnce(Matmul<'a, f32, f32, f32>, &mut [f32], [usize; 2]) -> tilewright::Result<()>,
    ) -> Vec<u32> {
        let shape = [self.x.shape()[0], self.w.shape()[1]];
        let mut y = vec![f32::NAN; shape[0] * shape[1]];
        run(matmul.bias(self.bias.as_slice()), &mut y, shape).unwrap();
        y.into_iter().map(f32::to_bits).collect()
    }

    fn bits(&self, matmul: Matmul<'_, f32, f32, f32>) -> Vec<u32> {
        self.bits_from(matmul, |matmul, y, [m, n]| matmul.run(MatMut::row_major(y, m, n)?))
    }
}

fn transpose(matrix: &Mat<f32>) -> Mat<f32> {
    let [rows, cols] = matrix.shape();
    Mat::from_fn(cols, rows, |col, row| matrix.view().get(row, col).unwrap()).unwrap()
}

#[test]
fn with_any_layout_or_prepacking() {
    let layer = Layer::small();
    let expected = layer.bits(layer.plain());
    let (xt, wt) = (transpose(&layer.x), transpose(&layer.w));
    for x in [layer.x.view(), xt.view().transposed()] {
        for w in [layer.w.view(), wt.view().transposed()] {
            let packed = PackedRhs::new(w).unwrap();
            for matmul in [Matmul::new(x, w), Matmul::new(x, &packed)] {
                let by_columns = layer.bits_from(matmul, |matmul, y, [m, n]| {
                    let mut yt = Mat::zeros(n, m)?;
                    matmul.run(yt.view_mut().transposed())?;
                    y.copy_from_slice(transpose(&yt).as_slice());
                    Ok(())
                });
                assert!(layer.bits(matmul) == expected && by_columns == expected);
            }
        }
    }
}

#[test]
fn with_any_batch_size() {
    let layer = Layer::small();
    let (expected, [m, k]) = (layer.bits(layer.plain()), layer.x.shape());
    let (wt, n) = (transpose(&layer.w), layer.w.shape()[1]);
    for w in [layer.w.view(), wt.view().transposed()] {
        for rows in [1, 2, 7] {
            let part = |x| MatRef::row_major(x, rows, k).unwrap();
            let batch = part(layer.x.as_slice()).batch(m / rows, rows * k).unwrap();
            let together = layer.bits_from(Matmul::new(batch, w), |matmul, y, _| {
                matmul.run(MatMut::row_major(y, rows, n)?.batch(m / rows, rows * n)?)
            });
            let alone = layer
                .bits_from(Matmul::new(part(layer.x.as_slice()), w), |matmul, y, _| {
                    matmul.run(MatMut::row_major(y, rows, n)?)
                });
            assert!(together == expected && alone[..rows * n] == expected[..rows * n], "{rows}");
        }
    }
}

#[test]
fn on_any_number_of_threads() {
    // Enough work for three tasks.
    let layer = Layer::new([131, 163, 301]);
    let [one, two, three] = [1, 2, 3].map(|threads| {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| layer.bits(layer.plain()))
    });
    assert!(two == one && three == one);
}

#[test]
fn on_any_cpu_that_has_fused_multiply_adds() {
    let layer = Layer::small();
    let ([m, k], [_, n]) = (layer.x.shape(), layer.w.shape());
    let (x, w, bias) = (layer.x.as_slice(), layer.w.as_slice(), layer.bias.as_slice());
    let chain = |row: usize, col: usize| {
        (0..k).fold(0.0, |sum, step| x[row * k + step].mul_add(w[step * n + col], sum)) + bias[col]
    };
    let expected: Vec<_> = (0..m * n).map(|index| chain(index / n, index % n).to_bits()).collect();

    let least = if cfg!(target_arch = "x86_64") { "avx2,fma,f16c" } else { "none" };
    let least = Cpu::detect().restrict(Features::parse(Arch::HOST, least).unwrap());
    for cpu in [Cpu::detect(), least] {
        let found = layer.bits(layer.plain().cpu(cpu));
        assert_eq!(found == expected, has_fused_multiply_add(), "{cpu:?}");
    }
}
