//! Matmuls with quantized weights against their oracle, and the ways to get such weights.

use crate::case::Case;
use tilewright_matmul::{Caches, Header, QuantizedLayout, RhsLayout, Weights};
use tilewright_spec::MatmulType::F32F32F32;
use tilewright_spec::catalog::Family;
use tilewright_spec::quantization::{Bits, Offset, Quantization, Scale};
use tilewright_testkit::quantized::Quantized;
use tilewright_testkit::{Rng, Values};
use tilewright_ukernels::Cpu;
use tilewright_ukernels::quantized::Kernels;

const OFFSETS: [Offset; 3] = [Offset::None, Offset::ZeroPoint, Offset::Minimum];

fn random_format(rng: &mut Rng) -> Quantization {
    Quantization {
        bits: [Bits::Four, Bits::Eight][rng.usize(..2)],
        group: [32, 32, 64, 128][rng.usize(..4)],
        scale: [Scale::F16, Scale::F32][rng.usize(..2)],
        offset: OFFSETS[rng.usize(..3)],
    }
}

/// Each branch of one kernel, on whole blocks and on a last one that repeats a panel.
pub fn every_format(cpu: Cpu, place: usize, member: Family, bits: Bits) {
    let (tile, mut rng) = (member.tile_on(cpu.target()), Rng::with_seed(3));
    for (round, (group, k)) in
        [(32, 64), (64, 100), (32, 33), (usize::MAX, 70), (32, 32), (32, 32), (32, 0)]
            .into_iter()
            .enumerate()
    {
        let (scale, offset) = ([Scale::F16, Scale::F32][round % 2], OFFSETS[round % 3]);
        let format = Quantization { bits, group, scale, offset };
        let kernels = Kernels::portable(cpu, format, 0).generated(place).unwrap();
        assert_eq!(kernels.block(tile.m0), member.block);
        assert_eq!(
            QuantizedLayout::new(cpu.target(), format, k, 1).unwrap().tile(),
            [tile.n0, tile.k0]
        );
        let size = [1, tile.m0, member.block.panels * tile.n0 + usize::from(round == 2), k];
        let case = Case {
            quantized: Some(format),
            accumulate: rng.bool(),
            ..Case::row_major(F32F32F32, size)
        };
        case.check(cpu, Caches::COMMON, 1, &mut rng);
    }
}

pub fn random_problems(cpu: Cpu) {
    let mut rng = Rng::with_seed(4);
    for round in 0..30 {
        let mut size = [1 + round % 4 / 3, rng.usize(..10), rng.usize(..40), rng.usize(..140)];
        match round % 10 {
            0 => size[1..].copy_from_slice(&[50, 5, 700]),
            1 => size[1..].copy_from_slice(&[2, 600, 32]),
            2 => size[3] = 0,
            _ => {}
        }
        let quantized = Some(random_format(&mut rng));
        let caches = if round % 20 < 10 { crate::TINY } else { Caches::COMMON };
        let prequantized = size[0] == 1 && round % 3 == 0;
        Case { quantized, prequantized, ..Case::random(&mut rng, F32F32F32, size) }
            .check(cpu, caches, 1, &mut rng);
    }
}

pub fn several_tasks(cpu: Cpu) {
    let (mut rng, quantized) = (Rng::with_seed(5), Some(Quantization::Q4_1));
    let case = Case {
        quantized,
        values: Values::Any,
        ..Case::random(&mut rng, F32F32F32, [1, 3, 1100, 352])
    };
    assert_eq!(case.check(cpu, Caches::COMMON, 2, &mut rng), 2);
    // These tasks take some of the strips each.
    let tall = Case {
        quantized,
        prequantized: true,
        ..Case::random(&mut rng, F32F32F32, [1, 1100, 3, 352])
    };
    assert_eq!(tall.check(cpu, Caches::COMMON, 2, &mut rng), 2);
}

/// Every source gives the same bytes in any tile, and those hold the oracle's weights.
pub fn imports_lose_nothing() {
    let mut rng = Rng::with_seed(6);
    let gguf = [Quantization::Q4_0, Quantization::Q4_1, Quantization::Q8_0];
    let others = [(); 12].map(|()| (random_format(&mut rng), rng.usize(1..300)));
    for (format, k) in gguf.map(|format| (format, 96)).into_iter().chain(others) {
        let (n, tile) = (rng.usize(1..7), [rng.usize(1..6), 1 << rng.usize(..5)]);
        let layout = QuantizedLayout::with_tile(format, k, n, tile).unwrap();
        let weights = Quantized::random(&mut rng, layout.format(), [k, n]);
        let by_column = weights.packed_by_column();
        let packed = pack(layout, Weights::Packed([1, 1], &by_column));

        let mut found = vec![0.0; k];
        layout.dequantize(&packed, n - 1, &mut found).unwrap();
        assert_eq!(found, Vec::from_iter((0..k).map(|k| weights.weight(k, n - 1))), "{layout}");
        let back = QuantizedLayout::with_tile(format, k, n, [1, 1]).unwrap();
        assert_eq!(pack(back, Weights::Packed(tile, &packed)), by_column, "{layout}");
        if gguf.contains(&format) && k % 32 == 0 {
            assert_eq!(pack(layout, Weights::Gguf(&weights.gguf())), packed, "{layout}");
        }
        if format.offset != Offset::Minimum {
            let ([codes, scales, zero_points], block) =
                (&weights.matmul_nbits(), layout.format().group);
            let inputs = Weights::NBits { block, codes, scales, zero_points };
            assert_eq!(pack(layout, inputs), packed, "{layout}");
        }
        let said = (F32F32F32, RhsLayout::Quantized(layout));
        assert_eq!(Header::new(said.0, said.1).unwrap().read(), Some(said));
    }
}

pub fn pack(layout: QuantizedLayout, weights: Weights<'_>) -> Vec<u8> {
    let mut packed = vec![0xFF; layout.bytes()];
    layout.pack(weights, &mut packed).unwrap();
    packed
}
