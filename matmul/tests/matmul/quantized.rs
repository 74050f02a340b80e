//! Matmuls with quantized weights against their oracle, and the ways to get such weights.

use crate::case::Case;
use tilewright_matmul::{Caches, Experts, Header, QuantizedLayout, RhsLayout, Weights};
use tilewright_spec::MatmulType::F32F32F32;
use tilewright_spec::catalog::Family;
use tilewright_spec::quantization::{
    Bits, GgufType, Offset, Quantization, Scale, Scheme, WeightFormat,
};
use tilewright_testkit::quantized::Quantized;
use tilewright_testkit::{Rng, Values};
use tilewright_ukernels::Cpu;
use tilewright_ukernels::quantized::Kernels;

const OFFSETS: [Offset; 3] = [Offset::None, Offset::ZeroPoint, Offset::Minimum];

fn random_format(rng: &mut Rng) -> WeightFormat {
    let grouped = Quantization {
        bits: [Bits::Four, Bits::Eight][rng.usize(..2)],
        group: [32, 32, 64, 128][rng.usize(..4)],
        scale: [Scale::F16, Scale::F32][rng.usize(..2)],
        offset: OFFSETS[rng.usize(..3)],
    };
    if rng.bool() { grouped.into() } else { rng.choice(GgufType::ALL).unwrap().format }
}

/// Each branch of each kernel of one member, on whole blocks and on a last one that repeats a panel.
pub fn every_format(cpu: Cpu, place: usize, member: Family) {
    let (tile, mut rng) = (member.tile_on(cpu.target()), Rng::with_seed(3));
    for &GgufType { format, .. } in member.formats() {
        let rounds = match format {
            WeightFormat::Grouped(_) => {
                &[(32, 64), (64, 100), (32, 33), (usize::MAX, 70), (32, 32), (32, 32), (32, 0)][..]
            }
            _ => &[(0, Scheme::of(format).group + 64)],
        };
        for (round, &(group, k)) in rounds.iter().enumerate() {
            let (scale, offset) = ([Scale::F16, Scale::F32][round % 2], OFFSETS[round % 3]);
            let format = format
                .grouped()
                .map_or(format, |it| Quantization { group, scale, offset, ..it }.into());
            let kernels = Kernels::new(cpu, Some(place), format, 0);
            assert!(Kernels::is_built(place, format) && kernels.block(tile.m0) == member.block);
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
}

pub fn experts(cpu: Cpu) {
    let mut rng = Rng::with_seed(8);
    for round in 0..16 {
        let (count, choices, group) = (rng.u32(1..5), [0, 1, 2, 3][round % 4], 1 + round % 8 / 4);
        let (experts, batch) =
            (Experts { count, choices }, if choices == 0 { count as usize * group } else { 1 });
        let (size, threads) = match round {
            0 | 2 => ([batch, 2 * experts.rows(), 700, 320], 2),
            _ => ([batch, rng.usize(..12) * experts.rows(), rng.usize(..40), rng.usize(..70)], 1),
        };
        let mut case = Case {
            quantized: Some(random_format(&mut rng)),
            ..Case::random(&mut rng, F32F32F32, size)
        };
        (case.extras.experts, case.extras.group) = (experts, group.min(batch));
        case.check(cpu, if rng.bool() { crate::TINY } else { Caches::COMMON }, threads, &mut rng);
    }
    // More rows than are sorted at once.
    let mut case = Case {
        quantized: Some(Quantization::Q4_0.into()),
        ..Case::row_major(F32F32F32, [1, 16_386, 1, 0])
    };
    case.extras.experts = Experts { count: 2, choices: 2 };
    case.check(cpu, Caches::COMMON, 1, &mut rng);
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
    let (mut rng, quantized) = (Rng::with_seed(5), Some(Quantization::Q4_1.into()));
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
    let others = [(); 12].map(|()| (random_format(&mut rng), rng.usize(1..300)));
    for (format, k) in GgufType::ALL.map(|it| (it.format, 288)).into_iter().chain(others) {
        let steps = [1, 2, 4, 8, 16].into_iter().filter(|&k0| Scheme::of(format).suits(k0));
        let (n, tile) =
            (rng.usize(1..7), [rng.usize(1..6), rng.choice(Vec::from_iter(steps)).unwrap()]);
        let layout = QuantizedLayout::with_tile(format, k, n, tile).unwrap();
        let weights = Quantized::random(&mut rng, layout.format(), [k, n]);
        let by_column = weights.packed_by_column();
        let packed = pack(layout, Weights::Packed([1, 1], &by_column));

        let mut found = vec![0.0; k];
        layout.dequantize(&packed, n - 1, &mut found).unwrap();
        assert_eq!(found, Vec::from_iter((0..k).map(|k| weights.weight(k, n - 1))), "{layout}");
        let back = QuantizedLayout::with_tile(format, k, n, [1, 1]).unwrap();
        assert_eq!(pack(back, Weights::Packed(tile, &packed)), by_column, "{layout}");
        let grouped = layout.format().grouped();
        if grouped.is_some() && GgufType::of(format).is_some() && k % 32 == 0 {
            assert_eq!(pack(layout, Weights::Gguf(&weights.gguf())), packed, "{layout}");
        }
        if let Some(Quantization {
            group: block, offset: Offset::None | Offset::ZeroPoint, ..
        }) = grouped
        {
            let [codes, scales, zero_points] = &weights.matmul_nbits();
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
