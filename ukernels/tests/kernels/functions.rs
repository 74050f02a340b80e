//! The functions of an epilogue against the same in f64, and the dynamic quantizer against its
//! definition.

use std::f64::consts::{FRAC_2_PI, SQRT_2};
use tilewright_spec::{Features, Function};
use tilewright_testkit::Rng;
use tilewright_ukernels::{Cpu, dynamic, vector};

/// The true value, and the error that the function's docs allow.
fn definition(function: Function, x: f64) -> (f64, f64) {
    let within = |ulps: f64, value: f64| {
        let power = f32::from_bits((value.abs() as f32).to_bits() & 0x7F80_0000);
        (
            value,
            if power == 0.0 {
                f32::MIN_POSITIVE.into()
            } else {
                ulps * f64::from(power) * f64::from(f32::EPSILON)
            },
        )
    };
    let gated = |gate: f64| (if gate == 0.0 { 0.0 } else { x * gate }, 2e-7 * x.max(1.0));
    match function {
        Function::Exp => within(1.1, libm::exp(x)),
        Function::Erf => within(1.5, libm::erf(x)),
        Function::Tanh => within(1.5, libm::tanh(x)),
        Function::Sigmoid => within(3.0, 1.0 / (1.0 + libm::exp(-x))),
        Function::Silu if x < -88.0 => (0.0, 1e-36),
        Function::Silu => within(4.0, x / (1.0 + libm::exp(-x))),
        Function::Gelu => gated(libm::erfc(-x / SQRT_2) / 2.0),
        Function::GeluTanh => {
            gated((1.0 + libm::tanh(FRAC_2_PI.sqrt() * (x + 0.044715 * x * x * x))) / 2.0)
        }
        other => unreachable!("{other:?} has no definition"),
    }
}

/// Checks every so many floats. `TILEWRIGHT_EVERY_FLOAT` adds all whose size is from 2⁻³⁰ to 2⁷, beyond
/// which each function is a constant or a line.
pub fn are_accurate(cpu: Cpu, function: Function) {
    let sizes = 2f32.powi(-30).to_bits()..128f32.to_bits();
    let every = std::env::var_os("TILEWRIGHT_EVERY_FLOAT").map_or(0..0, |_| sizes);
    let bits = (0..=u32::MAX).step_by(1_000_003).chain(every.flat_map(|it| [it, it | 1 << 31]));
    let ends =
        [-0.0, 88.7, 88.73, -87.3, -103.9, f32::MAX, f32::MIN, f32::INFINITY, f32::NEG_INFINITY];
    let mut all = bits.map(f32::from_bits).chain(ends).peekable();
    while all.peek().is_some() {
        let given = Vec::from_iter(all.by_ref().take(1001));
        let mut found = given.clone();
        vector::apply(cpu, function, &mut found);
        for (x, found) in given.into_iter().zip(found) {
            let (expected, error) = definition(function, x.into());
            let is_near = (f64::from(found) - expected).abs() <= error || found == expected as f32;
            assert!(
                if x.is_nan() { found.is_nan() } else { is_near },
                "{x:e} gives {found:e}, not {expected:e}"
            );
        }
    }
}

pub fn have_the_same_bits_everywhere(cpu: Cpu) {
    for cpu in [cpu, cpu.restrict(Features::NONE)] {
        let mut hash = 0u32;
        for &(function, _) in Function::NAMED {
            let mut values = Vec::from_iter((-500..500).map(|it| it as f32 / 37.0));
            vector::apply(cpu, function, &mut values);
            hash = values
                .iter()
                .fold(hash, |hash, it| hash.wrapping_mul(31).wrapping_add(it.to_bits()));
        }
        assert_eq!(hash, 939_087_380);
    }
}

pub fn quantize_as_onnx_defines(cpu: Cpu) {
    let quantize = |values: &[f32]| {
        let mut codes = vec![7; values.len()];
        (dynamic::quantize(cpu, values, &mut codes), codes)
    };
    let mut rng = Rng::with_seed(1);
    for (len, offset) in [(1, 0.0), (31, -0.5), (32, 1.0), (100, -2.0), (333, -0.3)] {
        let values = Vec::from_iter((0..len).map(|_| (rng.f32() + offset) * 9.0));
        let [least, most] = [f32::min, f32::max].map(|pick| values.iter().copied().fold(0.0, pick));
        let scale = (most - least) / 255.0;
        let zero_point = (-least / scale).round_ties_even();
        let codes = values.iter().map(|it| ((it / scale).round_ties_even() + zero_point) as u8);
        assert_eq!(quantize(&values), (Some((scale, zero_point as u8)), codes.collect()));
    }
    assert_eq!(quantize(&[0.5, 1.5, 255.0]), (Some((1.0, 0)), vec![0, 2, 255]));
    assert_eq!(quantize(&[0.0, -0.0]), (Some((1.0, 0)), vec![0, 0]));
    for bad in [f32::NAN, -f32::NAN, f32::NEG_INFINITY, f32::MIN] {
        assert_eq!(quantize(&[f32::MAX, bad]), (None, vec![7, 7]));
    }
}
