//! The safe API, used as another crate uses it.

#[cfg(feature = "ndarray")]
mod arrays;
mod hazards;
mod layers;
mod matmul;
mod matmul_misuse;
mod misuse;
mod plans;
mod products;
mod quantized;
mod same_bits;
#[cfg(feature = "weights")]
mod weights;

use tilewright::{Cpu, Element, Features, Mat, MatRef, Mmt4d, Supported, Tile};

/// Wide and one-row kernels with all of this CPU and with its baseline, and a portable kernel.
fn kernels<L: Element, R: Element, O: Element>() -> [Mmt4d<L, R, O>; 5]
where
    (L, R, O): Supported,
{
    let (best, baseline) = (Cpu::detect(), Cpu::detect().restrict(Features::NONE));
    [
        Mmt4d::new(best),
        Mmt4d::for_rows(best, 1),
        Mmt4d::new(baseline),
        Mmt4d::for_rows(baseline, 1),
        Mmt4d::with_tile(best, Tile::new(3, 5, 6)).unwrap(),
    ]
}

/// `a · b`, by way of pack, mmt4d and unpack.
fn product<L: Element, R: Element, O: Element>(
    kernel: Mmt4d<L, R, O>,
    a: MatRef<'_, L>,
    b: MatRef<'_, R>,
) -> Mat<O>
where
    (L, R, O): Supported,
{
    let ([m, _], [_, n]) = (a.shape(), b.shape());
    let (lhs, rhs) = (kernel.pack_lhs(a).unwrap(), kernel.pack_rhs(b).unwrap());
    let (mut result, mut c) = (kernel.zeros(m, n).unwrap(), Mat::zeros(m, n).unwrap());
    kernel.multiply(&lhs, &rhs, &mut result).unwrap();
    result.unpack(c.view_mut()).unwrap();
    c
}

fn filled<T: Element<Value = T>>(rows: usize, cols: usize, value: T) -> Mat<T> {
    Mat::from_fn(rows, cols, |_, _| value).unwrap()
}

fn has_fused_multiply_add() -> bool {
    cfg_select! {
        target_arch = "x86_64" => is_x86_feature_detected!("avx2"),
        _ => true,
    }
}
