//! Convolutions of random shapes, bit for bit and between guard pages.

use crate::with_guards;
use tilewright_testkit::oracle::Summation;
use tilewright_testkit::{self as testkit, Data, Edge, Rng};
use tilewright_ukernels::{Convolution, Cpu, Image};

pub fn agrees_with_the_oracle(cpu: Cpu) {
    let mut rng = Rng::with_seed(20);
    for round in 0..48 {
        let (k0, c0) = ([16, 8, 32, 1, 5, 21][round % 6], [1, 3, 8][rng.usize(..3)]);
        // Each size is zero once.
        let most = [2, 5, 2, 13, 2, 2, 3];
        let [batch, outputs, oh, ow, inputs, fh, fw] =
            std::array::from_fn(|it| if it == round { 0 } else { rng.usize(1..=most[it]) });
        // Some rows have more sums than the stack holds.
        let (ow, c0) = if round > 35 && round % 6 < 3 { (ow + 70, 1) } else { (ow, c0) };
        let (steps, accumulate) = ([rng.usize(1..4), rng.usize(1..4)], round > 5 && rng.bool());
        let filter = [outputs, inputs, fh, fw, c0, k0];
        let case =
            testkit::Convolution::random(&mut rng, filter, [batch, oh, ow], steps, round % 4);
        let (size, window) = ([oh, ow], [fh, fw]);
        let op = Convolution { batch, outputs, size, inputs, window, k0, c0, steps, accumulate };

        let kernels = Convolution::kernels(cpu, [k0, c0]).unwrap();
        let is_unfused = kernels.is_some_and(|it| it.family().is_unfused());
        let expected = case
            .expected(if is_unfused { Summation::Unfused } else { Summation::Fused }, accumulate);
        let edge = if rng.bool() { Edge::Start } else { Edge::End };
        let bytes = with_guards(|guards| {
            let mut operands = case.operands.iter();
            let mut buffers =
                guards.each_mut().map(|it| it.place(&operands.next().unwrap().bytes, edge));
            let images = [0, 1, 2].map(|it| Image {
                data: buffers[it].as_mut_ptr().cast(),
                offset: 0,
                strides: [0, 1, 2].map(|axis| case.strides[it][axis].cast_signed()),
            });
            // SAFETY: the buffers hold these shapes.
            unsafe { op.run(cpu, images) }.unwrap();
            buffers[2].to_vec()
        });
        assert_eq!(Data { bytes, ..expected }.difference(&expected), None, "{op:?}");
    }
}
