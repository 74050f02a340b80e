//! Quantized weights: how close their products are, what they do not depend on, and their misuse.

use tilewright::{
    Bits, Cpu, Error, Features, Mat, MatMut, MatRef, Matmul, Offset, Quantization, QuantizedLhs,
    QuantizedRhs, Scale, WeightFormat, f16,
};

use crate::filled;

const Q4_0: Quantization = Quantization::Q4_0;

/// Roughly normal numbers around `mean`.
fn normal(seed: u64, rows: usize, cols: usize, mean: f32) -> Mat<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    Mat::from_fn(rows, cols, |_, _| (0..12).map(|_| rng.f32()).sum::<f32>() - 6.0 + mean).unwrap()
}

fn formats() -> impl Iterator<Item = Quantization> {
    let offsets = [Offset::None, Offset::ZeroPoint, Offset::Minimum];
    (0..12).map(move |index| Quantization {
        bits: [Bits::Four, Bits::Eight][index / 6],
        group: [32, 64, 128, usize::MAX][index % 4],
        scale: [Scale::F16, Scale::F32][index / 3 % 2],
        offset: offsets[index % 3],
    })
}

fn product(cpu: Cpu, x: MatRef<'_, f32>, weights: &QuantizedRhs<'_>) -> Vec<f32> {
    let mut y = Mat::zeros(x.shape()[0], weights.shape()[1]).unwrap();
    Matmul::new(x, weights).cpu(cpu).run(y.view_mut()).unwrap();
    y.as_slice().into()
}

fn dequantized(weights: &QuantizedRhs<'_>) -> Vec<f32> {
    (0..).map_while(|column| weights.dequantize_column(column)).flatten().collect()
}

fn relative_error(found: &[f32], exact: &[f32]) -> f32 {
    let errors = found.iter().zip(exact).map(|(a, b)| (a - b).powi(2));
    (errors.sum::<f32>() / exact.iter().map(|b| b * b).sum::<f32>()).sqrt()
}

#[test]
fn every_format_is_near_its_weights_and_within_a_percent_of_its_dequantized_product() {
    let ([m, n, k], cpu) = ([7, 24, 300], Cpu::detect());
    let (x, w) = (normal(1, m, k, 0.0), normal(2, n, k, 0.5));
    for format in formats() {
        let weights = QuantizedRhs::quantize(w.view().transposed(), format).unwrap();
        let (near, mut exact) = (dequantized(&weights), Mat::zeros(m, n).unwrap());
        let bound = if format.bits == Bits::Four { 0.13 } else { 0.008 };
        assert!(relative_error(&near, w.as_slice()) < bound, "{format}");

        let near = MatRef::row_major(&near, n, k).unwrap().transposed();
        Matmul::new(x.view(), near).run(exact.view_mut()).unwrap();
        let error = relative_error(&product(cpu, x.view(), &weights), exact.as_slice());
        assert!(error < 0.01, "{format}: {error}");
    }
}

#[test]
fn a_row_has_the_same_bits_alone_and_on_any_cpu() {
    let (x, w) = (normal(3, 9, 100, 0.0), normal(4, 100, 19, 0.0));
    let baseline = Cpu::detect().restrict(Features::NONE);
    for format in formats() {
        let weights = QuantizedRhs::quantize(w.view(), format).unwrap();
        let together = product(Cpu::detect(), x.view(), &weights);
        let last = MatRef::row_major(&x.as_slice()[800..], 1, 100).unwrap();
        assert_eq!(product(Cpu::detect(), last, &weights), together[8 * 19..], "{format}");
        let repacked = weights.repacked(baseline).unwrap();
        assert_eq!(product(baseline, x.view(), &repacked), together, "{format}");
    }
}

#[test]
fn activations_that_are_quantized_once_give_the_same_bits_with_any_weights() {
    let x = normal(5, 100, 9, 0.0);
    let x = x.view().transposed();
    for format in formats() {
        let weights =
            [19, 3].map(|n| QuantizedRhs::quantize(normal(6, 100, n, 0.0).view(), format).unwrap());
        let once = QuantizedLhs::new(x, &weights[0]).unwrap();
        for weights in &weights {
            let mut y = Mat::zeros(9, weights.shape()[1]).unwrap();
            Matmul::new(&once, weights).run(&mut y).unwrap();
            assert_eq!(y.as_slice(), product(Cpu::detect(), x, weights), "{format}");
        }
    }
}

#[test]
fn quantized_activations_are_refused_by_weights_that_need_them_in_another_form() {
    let (x, w, mut y) = (normal(7, 2, 96, 0.0), normal(8, 96, 3, 0.0), filled(2, 3, 7f32));
    let weights = Vec::from_iter(formats().map(|it| QuantizedRhs::quantize(w.view(), it).unwrap()));
    let once = QuantizedLhs::new(x.view(), &weights[0]).unwrap();
    assert_eq!(Matmul::new(&once, &w).run(&mut y), Err(Error::WrongActivations));
    // Groups of 64 pad K to 128.
    assert_eq!(Matmul::new(&once, &weights[1]).run(&mut y), Err(Error::WrongActivations));
    assert_eq!(y.as_slice(), [7.0; 6]);
    for weights in &weights {
        match Matmul::new(&once, weights).run(&mut y) {
            Ok(()) => assert_eq!(y.as_slice(), product(Cpu::detect(), x.view(), weights)),
            Err(error) => assert_eq!(error, Error::WrongActivations),
        }
    }
    let error = QuantizedLhs::new(w.view(), &weights[0]).unwrap_err();
    assert_eq!(error.to_string(), "expected a 96x96 LHS, found 96x3");
}

#[test]
fn a_zero_point_counts_at_every_height() {
    let format = Quantization { scale: Scale::F32, offset: Offset::ZeroPoint, ..Q4_0 };
    let weights =
        QuantizedRhs::from_matmul_nbits(&[0x55; 16], &0.5f32.to_le_bytes(), &[3], [32, 1], format);
    for m in 1..10 {
        let y = product(Cpu::detect(), filled(m, 32, 1.0).view(), weights.as_ref().unwrap());
        assert_eq!(y, vec![32.0; m]);
    }
}

#[test]
fn a_block_of_matmul_nbits_may_be_longer_than_k() {
    let (format, scales) = (Quantization { group: 128, ..Q4_0 }, [f16::ONE.to_le_bytes(); 2]);
    let codes = [[0x99; 64], [0x77; 64]];
    let (codes, scales) = (codes.as_flattened(), scales.as_flattened());
    let weights = QuantizedRhs::from_matmul_nbits(codes, scales, &[], [40, 2], format).unwrap();
    assert_eq!(product(Cpu::detect(), filled(1, 40, 1.0).view(), &weights), [40.0, -40.0]);
}

#[test]
fn an_extreme_activation_affects_only_its_own_row() {
    let weights = QuantizedRhs::quantize(filled(33, 1, 1.0f32).view(), Q4_0).unwrap();
    let values = [f32::NAN, f32::INFINITY, 0.0, 1e-45, -127.0 * 2f32.powi(120)];
    let x = Mat::from_fn(5, 33, |row, k| if k == 5 { values[row] } else { 0.0 }).unwrap();
    let y = product(Cpu::detect(), x.view(), &weights);
    assert!(y[0].is_nan() && y[1].is_nan(), "{y:?}");
    assert_eq!(y[2..], [0.0, 0.0, values[4]]);
}

#[test]
fn weights_without_columns_cost_nothing_at_any_depth() {
    let k = 1 << (usize::BITS - 12);
    let weights = QuantizedRhs::from_gguf(&[], [k, 0], Q4_0).unwrap();
    assert_eq!(
        product(Cpu::detect(), MatRef::strided(&[1.0], 3, k, [0, 0]).unwrap(), &weights),
        [0f32; 0]
    );
}

#[test]
fn borrowed_weights_are_copied_only_into_other_tiles() {
    let (cpu, x) = (Cpu::detect(), normal(5, 2, 32, 0.0));
    let own = QuantizedRhs::quantize(normal(6, 32, 2, 0.0).view(), Q4_0).unwrap();
    let borrowed = QuantizedRhs::from_bytes(own.as_bytes(), own.shape(), Q4_0, own.tile_shape());
    assert!(std::ptr::eq(borrowed.unwrap().repacked(cpu).unwrap().as_bytes(), own.as_bytes()));

    // In these tiles the bytes are GGUF's blocks.
    let words = [0x3456_3789u32; 9];
    let blocks = bytemuck::cast_slice(&words);
    let foreign = QuantizedRhs::from_bytes(blocks, [32, 2], Q4_0, [1, 16]).unwrap();
    let refusal = Matmul::new(x.view(), &foreign).run(Mat::zeros(2, 2).unwrap().view_mut());
    assert!(matches!(refusal, Err(Error::WrongTile { found: [1, 16], .. })));
    let imported = QuantizedRhs::from_gguf(blocks, [32, 2], Q4_0).unwrap();
    assert_eq!(foreign.repacked(cpu).unwrap().as_bytes(), imported.as_bytes());
}

#[test]
fn bad_weights_are_refused_with_the_reason() {
    let quantize = |value: f32, format| {
        let w = Mat::from_fn(64, 3, |k, j| if [k, j] == [40, 2] { value } else { 1.0 }).unwrap();
        QuantizedRhs::quantize(w.view(), format).map(drop)
    };
    for format in [Q4_0, Quantization::Q4_1, Quantization::Q8_0] {
        for value in [f32::NAN, f32::NEG_INFINITY, 1e8] {
            assert_eq!(quantize(value, format), Err(Error::NotFinite { at: [32, 2] }));
        }
    }
    assert_eq!(quantize(1e8, Quantization { scale: Scale::F32, ..Q4_0 }), Ok(()));
    for group in [0, 16, 48] {
        assert_eq!(quantize(1.0, Quantization { group, ..Q4_0 }), Err(Error::InvalidGroup(group)));
    }

    let (bytes, huge) = (bytemuck::cast_slice(&[0u32; 10]), [usize::MAX / 64; 2]);
    let refusals = [
        (QuantizedRhs::from_gguf(bytes, [32, 2], Q4_0), "GGUF tensor of length 36, found 40"),
        (QuantizedRhs::from_gguf(bytes, [32, usize::MAX >> 12], Q4_0), "found 40"),
        (QuantizedRhs::from_gguf(&bytes[..36], [40, 1], Q4_0), "K is a multiple of their length"),
        (QuantizedRhs::from_gguf(&[0xFF; 18], [32, 1], Q4_0), "no finite scale"),
        (QuantizedRhs::from_gguf(bytes, huge, Q4_0), "too large"),
        (
            QuantizedRhs::from_matmul_nbits(&[0; 16], &[0; 4], &[], [32, 1], Q4_0),
            "length 2, found 4",
        ),
        (QuantizedRhs::from_bytes(&bytes[1..37], [32, 2], Q4_0, [2, 4]), "aligned to 4 bytes"),
        (QuantizedRhs::from_bytes(bytes, [32, 2], Q4_0, [2, 0]), "1x2x0 is invalid"),
        (QuantizedRhs::from_bytes(bytes, [32, 2], Q4_0, [2, 4]), "length 36, found 40"),
    ];
    for (outcome, reason) in refusals {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn weights_of_a_named_format_are_stored_and_borrowed_under_that_name() {
    // Each block has a scale of 1, and the codes 0 and 15.
    let blocks = [[0, 0x3C].as_slice(), &[0xF0; 16]].concat();
    let weights = QuantizedRhs::from_gguf(&blocks, [32, 1], WeightFormat::IQ4_NL).unwrap();
    assert_eq!(dequantized(&weights), [[-127.0; 16], [113.0; 16]].concat());
    let borrowed = |format| {
        QuantizedRhs::from_bytes(weights.as_bytes(), [32, 1], format, weights.tile_shape())
    };
    let portable =
        borrowed(weights.weight_format()).unwrap().repacked(Cpu::detect().restrict(Features::NONE));
    assert_eq!(dequantized(&portable.unwrap()), dequantized(&weights));
    // Q4_0 has as many bytes, and must not be taken for it.
    assert_eq!(borrowed(weights.format().into()).unwrap_err(), Error::InvalidGroup(0));
    assert!(matches!(
        QuantizedRhs::from_gguf(&blocks, [32, 1], WeightFormat::Q4_K),
        Err(Error::Unsupported(_))
    ));
}

#[test]
fn experts_give_the_rows_that_their_own_weights_do() {
    let ([count, n, k], cpu) = ([3, 5, 64], Cpu::detect());
    let (x, w) = (normal(1, 2, k, 0.0), normal(2, count * n, k, 0.0));
    let weights = QuantizedRhs::quantize(w.view().transposed(), Q4_0).unwrap();
    let (all, experts) = (product(cpu, x.view(), &weights), weights.batch(count).unwrap());
    let rows = |picks: &[(usize, usize)]| {
        Vec::from_iter(
            picks.iter().flat_map(|(row, expert)| &all[(row * count + expert) * n..][..n]).copied(),
        )
    };

    let mut y = Mat::zeros(4, n).unwrap();
    Matmul::new(&x, experts).experts(&[2, 0, 2, 1]).run(&mut y).unwrap();
    assert_eq!(y.as_slice(), rows(&[(0, 2), (0, 0), (1, 2), (1, 1)]));
    let mut batch = [0.0; 30];
    let mut run = |count| {
        Matmul::new(&x, experts).run(MatMut::row_major(&mut batch, 2, n)?.batch(count, 2 * n)?)
    };
    assert!(matches!(run(2), Err(Error::WrongBatch { expected: 2, found: 3, .. })));
    assert_eq!(
        (run(3), batch.into()),
        (Ok(()), rows(&[(0, 0), (1, 0), (0, 1), (1, 1), (0, 2), (1, 2)]))
    );

    let mut refusal =
        |named: &[u32]| Matmul::new(&x, experts).experts(named).run(&mut y).unwrap_err();
    assert_eq!(refusal(&[0, 3, 0, 0]), Error::InvalidExpert { found: 3, count });
    assert!(matches!(refusal(&[0; 5]), Error::WrongLength { expected: 4, found: 5, .. }));
    assert!(matches!(refusal(&[0; 2]), Error::WrongShape { .. }));
    let dense = Matmul::new(&x, MatRef::row_major(w.as_slice(), k, n).unwrap())
        .experts(&[0; 4])
        .run(&mut y);
    for refused in [dense, weights.batch(0).map(drop), weights.batch(4).map(drop)] {
        assert!(matches!(refused, Err(Error::InvalidCombination(_))), "{refused:?}");
    }
}
