//! Inputs that other matmul libraries have got wrong, each with its known answer.

use crate::mmt4d::run;
use tilewright_spec::{Element, Tile};
use tilewright_testkit::Edge;
use tilewright_testkit::oracle::{Mmt4d, Panels};
use tilewright_ukernels::Kernel;

pub fn are_closed(kernel: Kernel) {
    let ty = kernel.ty();
    // One tile, and then enough for the blocks that span tiles and prepare their operands.
    for tiles in [1, 4] {
        let every_result = |a: &[f64], b: &[f64], start, accumulate, expected: f64| {
            let results =
                multiply(kernel, tiles, a.len(), |_, k| a[k], |k| b[k], start, accumulate);
            assert!(
                results.iter().flatten().all(|&found| found == expected),
                "{a:?} · {b:?}: {results:?}"
            );
        };
        let product = |a: &[f64], b: &[f64], expected| every_result(a, b, 7.0, false, expected);

        // An empty sum, and a stale result.
        every_result(&[], &[], 7.0, false, 0.0);
        every_result(&[], &[], 7.0, true, 7.0);
        every_result(&[1.0, 2.0], &[3.0, 4.0], f64::NAN, false, 11.0);

        match ty.rhs() {
            Element::S8 if ty.lhs() == Element::U8 => {
                product(&[255.0; 64], &[-128.0; 64], -2_088_960.0)
            }
            Element::U8 => product(&[255.0; 64], &[255.0; 64], 4_161_600.0),
            // Sums of pairs saturate in 16 bits, and −128 cannot be negated.
            Element::S8 => {
                product(&[127.0; 64], &[127.0; 64], 1_032_256.0);
                product(&[-128.0; 64], &[-128.0; 64], 1_048_576.0);
                product(&[-128.0; 64], &[-1.0; 64], 8_192.0);
                product(&[-1.0; 64], &[-128.0; 64], 8_192.0);
            }
            // The one pair of 16-bit products that overflows has to wrap.
            Element::S16 => product(&[-32_768.0; 2], &[-32_768.0; 2], -2_147_483_648.0),
            // The byte 0x78, and the largest sums that nibbles give.
            Element::S4 => {
                product(&[1.0, 10.0], &[-8.0, 7.0], 62.0);
                product(&[-128.0; 64], &[7.0; 64], -57_344.0);
            }
            Element::U4 => product(&[1.0, 10.0], &[8.0, 7.0], 78.0),
            // An infinity stays in its own row.
            _ => {
                let lhs = |row, k| if (row, k) == (1, 0) { f64::INFINITY } else { 1.0 };
                for (row, found) in
                    multiply(kernel, tiles, 33, lhs, |_| 1.0, 0.0, false).iter().enumerate()
                {
                    assert!(
                        found.iter().all(|&found| found == lhs(row, 0) + 32.0),
                        "row {row}: {found:?}"
                    );
                }
            }
        }
    }
}

/// The rows of a product, `tiles` square, whose RHS is the same in every column.
fn multiply(
    kernel: Kernel,
    tiles: usize,
    depth: usize,
    lhs: impl Fn(usize, usize) -> f64,
    rhs: impl Fn(usize) -> f64,
    start: f64,
    accumulate: bool,
) -> Vec<Vec<f64>> {
    let (ty, tile @ Tile { m0, n0, k0 }) = (kernel.ty(), kernel.tile());
    let steps = depth.div_ceil(k0);
    let packed = |element, width, value: &dyn Fn(usize, usize) -> f64| {
        Panels::from_fn(element, [tiles, steps], [width, k0], |line, k| {
            if k < depth { value(line, k) } else { 0.0 }
        })
    };
    let out = Panels::from_fn(ty.out(), [tiles; 2], [m0, n0], |_, _| start);
    let operands = [packed(ty.lhs(), m0, &lhs), packed(ty.rhs(), n0, &|_, k| rhs(k)), out];
    let case = Mmt4d { tile, size: [tiles, tiles, steps], accumulate, operands };
    let out = run(kernel, &case, Edge::End);
    (0..tiles * m0)
        .map(|row| (0..tiles * n0).map(|column| out.get(case.place(row, column))).collect())
        .collect()
}
