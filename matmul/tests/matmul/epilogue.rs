//! Random epilogues and extras, and what they make of a sum, written as their definitions read.

use crate::TINY;
use crate::case::Case;
use tilewright_matmul::{Axis, Caches, Epilogue, Extras, More, Number, Strides};
use tilewright_spec::{Element, Features, Function, MatmulType};
use tilewright_testkit::{Data, Rng, Values};
use tilewright_ukernels::{Cpu, vector};

/// Products with every kind of result, two batch axes and the whole epilogue.
pub fn random_problems(cpu: Cpu, ty: MatmulType) {
    let mut rng = Rng::with_seed(11);
    for round in 0..48 {
        let (group, outer) = (1 + usize::from(round % 3 == 0), 1 + usize::from(round % 4 == 1));
        let [m, n, k] = [(); 3].map(|()| [1, 1, 3, 8, 9, 21, 75][rng.usize(..7)]);
        let size = [group * rng.usize(1..=2), m, n, k.min(21 + 150 * usize::from(m * n < 200))];
        let mut case =
            Case { has_more: true, values: Values::Any, ..Case::random(&mut rng, ty, size) };
        if round % 5 == 0 {
            // The batch becomes one tall matrix.
            case.strides = Case::row_major(ty, size).strides;
            case.strides[1].batch = 0;
        }
        let results =
            [Element::F32, Element::F16, Element::Bf16, Element::S32, Element::S8, Element::U8];
        let result = results[rng.usize(..if ty.sum().is_float() { 3 } else { 6 })];
        let result = if ty.sum() == Element::F64 { ty.sum() } else { result };
        let is_shared = |operand| operand == 1 && case.prepacked;
        let apart = |operand: usize| {
            if is_shared(operand) { 0 } else { size[0] * case.strides[operand].batch }
        };
        case.extras = Extras {
            result: Some(result),
            reads_result: result.bits() > 8 && rng.bool(),
            zero_points: ty.of_kernels() == MatmulType::S8S8S32 && round % 4 > 0,
            outer: Axis { count: outer, strides: [0, 1, 2].map(apart) },
            group,
            ..case.extras
        };
        case.accumulate &= ty.sum().is_float() || result == Element::S32;
        case.small_weights = ty == MatmulType::U8S8S32 && rng.bool();
        case.check(cpu, if rng.bool() { TINY } else { Caches::COMMON }, 1, &mut rng);
    }
}

/// Tasks that start within a batch, and within its matrices.
pub fn several_tasks(cpu: Cpu) {
    let (mut rng, size @ [batch, m, n, _]) = (Rng::with_seed(12), [2, 40, 90, 200]);
    let mut case = Case::row_major(MatmulType::U8U8S32, size);
    let outer = Axis { count: 3, strides: [case.strides[0].batch, 0, batch * m * n] };
    case.extras = Extras { result: Some(Element::F32), zero_points: true, outer, ..Extras::NONE };
    case.strides[0] = Strides { batch: 0, ..case.strides[0] };
    assert!(Case { has_more: true, ..case }.check(cpu, Caches::COMMON, 2, &mut rng) > 1);
}

impl Case {
    fn number(&self) -> Element {
        match self.result() {
            Element::F64 => Element::F64,
            result if result.is_float() => Element::F32,
            _ => Element::S32,
        }
    }

    pub fn random_epilogue(&self, rng: &mut Rng) -> Epilogue<Data> {
        let (number, n) = (self.number(), self.size[2]);
        // Larger ones would leave nothing but the ends of a byte's range.
        let values = if self.result().bits() == 8 { Values::Exact } else { Values::Any };
        let [scale, bias] =
            [0, 1].map(|i| self.epilogue[i].then(|| Data::random(rng, number, n, values)));
        let bounds = [0.0, if number.is_float() { 6.0 } else { 1e5 }];
        let clamp = self.epilogue[2]
            .then(|| bounds.map(|it| Number::new(&Data::from_fn(number, 1, |_| it).bytes)));
        Epilogue { scale, bias, clamp, more: self.has_more.then(|| self.random_more(rng, values)) }
    }

    fn random_more(&self, rng: &mut Rng, values: Values) -> More<Data> {
        let ([batch, m, n, _], Extras { outer, reads_result, zero_points, .. }) =
            (self.size, self.extras);
        let (number, result, rows) = (self.number(), self.result(), outer.count * batch * m);
        let scalar = |rng: &mut Rng| Number::new(&Data::random(rng, number, 1, values).bytes);
        let strides = [(); 2].map(|()| {
            let dense = if rng.usize(..4) == 0 {
                [batch * m * n, m * n, 1, m]
            } else {
                [batch * m * n, m * n, n, 1]
            };
            dense.map(|stride| if rng.usize(..4) == 0 { 0 } else { stride })
        });
        let matrices = strides.map(|strides| {
            let last = dot(strides, [outer.count, batch, m, n].map(|size| size - 1));
            rng.bool().then(|| Data::random(rng, number, last + 1, values))
        });
        let mut vectors = |elements: [Element; 2], is_allowed: bool| {
            [0, 1].map(|side| {
                let len = [[1, m, rows], [1, n, n]][side][rng.usize(..3)];
                (is_allowed && rng.usize(..4) > 0)
                    .then(|| Data::random(rng, elements[side], len, Values::Any))
            })
        };
        let converts = !self.ty.sum().is_float() && result != Element::S32;
        More {
            zero_points: vectors([self.ty.lhs(), self.ty.rhs()], zero_points),
            scales: vectors([Element::F32; 2], converts),
            alpha: rng.bool().then(|| scalar(rng)),
            beta: reads_result.then(|| scalar(rng)),
            function: rng
                .choice(Function::NAMED)
                .map(|it| it.0)
                .filter(|_| number == Element::F32 && rng.bool()),
            requantized: (result.bits() == 8)
                .then(|| (rng.f32() * 500.0 + 2.0, rng.i32(..128).rem_euclid(128))),
            matrices,
            strides,
            experts: None,
        }
    }

    /// The number that a vector of the LHS or the RHS has at a place.
    fn along(&self, vector: &Data, side: usize, [o, b, i, j]: [usize; 4]) -> f64 {
        let ([batch, m, ..], len) = (self.size, vector.bytes.len() / vector.element.bytes(1));
        vector.get([(o * batch + b) * m + i, j][side] % len)
    }

    pub fn zero_point(&self, epilogue: &Epilogue<Data>, side: usize, at: [usize; 4]) -> i32 {
        let vector = epilogue.more.as_ref().and_then(|it| it.zero_points[side].as_ref());
        vector.map_or(0, |it| self.along(it, side, at) as i32)
    }

    /// The result at a place, before it is rounded to a float type, from its sum and what was there.
    pub fn finish(&self, epilogue: &Epilogue<Data>, at: [usize; 4], sum: f64, old: f64) -> f64 {
        let (none, is_float) = (More::default(), self.result().is_float());
        let more = epilogue.more.as_ref().unwrap_or(&none);
        let step = |float: fn(f64, f64) -> f64, integer: fn(i32, i32) -> i32| {
            move |a: f64, b: Option<f64>| match b {
                None => a,
                Some(b) if self.number() == Element::F64 => float(a, b),
                // An f64 has more than twice the digits, so this is as if it were rounded once.
                Some(b) if is_float => f64::from(float(a, b) as f32),
                Some(b) => f64::from(integer(a as i32, b as i32)),
            }
        };
        let (times, plus) =
            (step(|a, b| a * b, i32::wrapping_mul), step(|a, b| a + b, i32::wrapping_add));
        let value = |it: Number| it.value(self.number());
        let column = |it: &Option<Data>| it.as_ref().map(|it| it.get(at[3]));
        let matrix = |index: usize| {
            more.matrices[index].as_ref().map(|it| it.get(dot(more.strides[index], at)))
        };
        let scale = |side: usize| {
            more.scales[side].as_ref().map_or(1.0, |it| self.along(it, side, at) as f32)
        };

        let mut x = if is_float && !self.ty.sum().is_float() {
            (sum as f32 * (scale(0) * scale(1))).into()
        } else {
            sum
        };
        x = plus(
            times(times(x, more.alpha.map(value)), column(&epilogue.scale)),
            column(&epilogue.bias),
        );
        x = plus(
            x,
            more.beta.map(value).filter(|&beta| beta != 0.0).map(|beta| times(beta, Some(old))),
        );
        if let Some(function) = more.function {
            let mut values = [x as f32];
            vector::apply(Cpu::detect().restrict(Features::NONE), function, &mut values);
            x = values[0].into();
        }
        x = plus(times(x, matrix(0)), matrix(1));
        if let Some([least, most]) = epilogue.clamp.map(|bounds| bounds.map(value)) {
            // This raises −0 to a bound of +0.
            x = if x <= least { least } else { x.clamp(least, most) };
        }
        more.requantized.map_or(x, |(own, zero_point)| {
            let least = if self.result() == Element::S8 { -128.0 } else { 0.0 };
            let rounded = (x as f32 * (scale(0) * scale(1) / own)).round_ties_even();
            (f64::from(rounded) + f64::from(zero_point)).clamp(least, least + 255.0)
        })
    }
}

fn dot(strides: [usize; 4], indices: [usize; 4]) -> usize {
    strides.into_iter().zip(indices).map(|(stride, index)| stride * index).sum()
}
