//! One matmul, run and compared with the oracle.

use std::cell::RefCell;
use tilewright_matmul::{
    Caches, Epilogue, Memory, Operands, PackedLayout, Plan, Problem, QuantizedLayout, RhsLayout,
    Rooms, Strides, Tasks, Weights,
};
use tilewright_spec::quantization::Quantization;
use tilewright_spec::{Arch, Element, MatmulType, Rounding, Tier};
use tilewright_testkit::oracle::{Line, Summation, dot};
use tilewright_testkit::quantized::Quantized;
use tilewright_testkit::{Data, Edge, Guarded, Rng, Values};
use tilewright_ukernels::Cpu;

pub struct Case {
    pub ty: MatmulType,
    /// The batch, M, N and K.
    pub size: [usize; 4],
    /// Of the LHS, the RHS and the result.
    pub strides: [Strides; 3],
    pub prepacked: bool,
    /// The format of weights that take the place of the RHS.
    pub quantized: Option<Quantization>,
    pub accumulate: bool,
    /// Whether there is a scale, a bias and a clamp.
    pub epilogue: [bool; 3],
    pub values: Values,
    /// The tile of a prepacked RHS, if it is not the one that the CPU prefers.
    pub tile: Option<[usize; 2]>,
}

thread_local! {
    static ROOM: RefCell<[Guarded; 8]> = RefCell::new([(); 8].map(|()| Guarded::new(8 << 20)));
}

impl Case {
    pub fn row_major(ty: MatmulType, size @ [_, m, n, k]: [usize; 4]) -> Self {
        let strides = [[m, k], [k, n], [m, n]].map(|[rows, row]| Strides {
            batch: rows * row,
            row,
            column: 1,
        });
        Self {
            ty,
            size,
            strides,
            prepacked: false,
            quantized: None,
            accumulate: false,
            epilogue: [false; 3],
            values: Values::Any,
            tile: None,
        }
    }

    pub fn random(rng: &mut Rng, ty: MatmulType, size @ [_, m, n, k]: [usize; 4]) -> Self {
        let mut strides = [[m, k], [k, n], [m, n]].map(|[rows, columns]| {
            let gap = if rng.bool() { 0 } else { rng.usize(..4) };
            let (row, column) = match rng.usize(..7) {
                0 | 1 => (1, rows + gap),
                2 => (2 * columns + gap, 2),
                _ => (columns + gap, 1),
            };
            Strides { batch: (rows * row).max(columns * column), row, column }
        });
        let prepacked = rng.usize(..3) == 0;
        for (operand, strides) in strides[..2].iter_mut().enumerate() {
            if rng.usize(..3) == 0 || prepacked && operand == 1 {
                strides.batch = 0;
            }
        }
        Self {
            ty,
            size,
            strides,
            prepacked,
            quantized: None,
            accumulate: rng.bool(),
            epilogue: [(); 3].map(|()| rng.usize(..3) == 0),
            values: if rng.usize(..4) == 0 { Values::Extreme } else { Values::Any },
            tile: None,
        }
    }

    pub fn problem(&self) -> Problem {
        let Self { ty, size: [batch, m, n, k], strides: [lhs, rhs, out], accumulate, .. } = *self;
        let (rhs, rounding) = (RhsLayout::Strided(rhs), Rounding::Reproducible);
        Problem { ty, batch, m, n, k, lhs, rhs, out, accumulate, rounding }
    }

    /// Checks every byte of the result's buffer, and returns how many tasks there were.
    pub fn check(&self, cpu: Cpu, caches: Caches, threads: usize, rng: &mut Rng) -> usize {
        let ([batch, m, n, k], mut problem) = (self.size, self.problem());
        let mut data = [0, 1, 2].map(|operand| {
            let (sizes, strides) = (
                [[batch.max(1), m, k], [batch.max(1), k, n], [batch, m, n]][operand],
                self.strides[operand],
            );
            let unused = sizes.contains(&0) || operand == 1 && self.quantized.is_some();
            let len = if unused { 0 } else { place(strides, sizes.map(|size| size - 1)) + 1 };
            Data::random(rng, self.ty.elements()[operand], len, self.values)
        });
        let sum = self.ty.sum();
        let [scale, bias] =
            [0, 1].map(|i| self.epilogue[i].then(|| Data::random(rng, sum, n, Values::Any)));
        let clamp = self.epilogue[2]
            .then(|| Data::from_fn(sum, 2, |i| [0.0, if sum.is_float() { 6.0 } else { 1e5 }][i]));
        let quantized = self.quantized.map(|format| {
            // Runs of one value reach the ends of the integer sums.
            let (lhs, value) = (&mut data[0], if rng.bool() { 1.5 } else { -1.5 });
            (0..(lhs.bytes.len() / 4).min(32)).for_each(|index| lhs.set(index, value));
            let layout = QuantizedLayout::new(cpu, format, k, n).unwrap();
            (layout, Quantized::random(rng, layout.format(), [k, n]))
        });
        let weights = quantized.as_ref().map(|(_, weights)| weights);
        let expected = self.expected(cpu, &data, weights, [&scale, &bias, &clamp]);

        let [lhs, rhs, out] = &data;
        let mut rhs = rhs.bytes.clone();
        if let Some((layout, weights)) = &quantized {
            rhs = crate::quantized::pack(
                *layout,
                Weights::Packed([1, 1], &weights.packed_by_column()),
            );
            problem.rhs = RhsLayout::Quantized(*layout);
        } else if self.prepacked {
            let tile = self.tile.unwrap_or(PackedLayout::new(cpu, self.ty, k, n).unwrap().tile());
            let layout = PackedLayout::with_tile(self.ty.rhs(), k, n, tile).unwrap();
            let mut packed = vec![0xFF; layout.bytes()];
            layout.pack(cpu, &rhs, self.strides[1], &mut packed).unwrap();
            (problem.rhs, rhs) = (RhsLayout::Packed(layout), packed);
        }
        let plan = Plan::new(cpu, caches, &problem, threads).unwrap();
        for edge in [Edge::Start, Edge::End] {
            let found = ROOM.with_borrow_mut(
                |[lhs_room, rhs_room, out_room, scale_room, bias_room, a, b, c]| {
                    let epilogue = Epilogue {
                        scale: scale.as_ref().map(|scale| &*scale_room.place(&scale.bytes, edge)),
                        bias: bias.as_ref().map(|bias| &*bias_room.place(&bias.bytes, edge)),
                        clamp: clamp.as_ref().map(|clamp| [0, 1].map(|i| clamp.bits(i))),
                    };
                    let (lhs, rhs) =
                        (&*lhs_room.place(&lhs.bytes, edge), &*rhs_room.place(&rhs, edge));
                    let result = out_room.place(&out.bytes, edge);
                    let tasks = plan.bind(Operands { lhs, rhs, out: result, epilogue }).unwrap();
                    let room =
                        |room: &mut Guarded, bytes| room.place(&vec![0xFF; bytes], edge).into();
                    let Rooms { lhs, rhs, sums } = room_bytes(&plan);
                    last_to_first(
                        tasks,
                        Rooms { lhs: room(a, lhs), rhs: room(b, rhs), sums: room(c, sums) },
                    );
                    Data { element: out.element, bytes: result.to_vec() }
                },
            );
            assert_eq!(
                found.difference(&expected),
                None,
                "{problem:?}, {:?}, {caches:?}",
                self.epilogue
            );
        }
        plan.tasks()
    }

    fn expected(
        &self,
        cpu: Cpu,
        [lhs, rhs, out]: &[Data; 3],
        weights: Option<&Quantized>,
        [scale, bias, clamp]: [&Option<Data>; 3],
    ) -> Data {
        let ([batch, m, n, k], [lhs_strides, rhs_strides, out_strides]) = (self.size, self.strides);
        let lacks_fma = Arch::HOST == Arch::X86_64 && !Tier::AVX2.runs_on(cpu.target());
        let summation = if lacks_fma && self.ty == MatmulType::F32F32F32 {
            Summation::Unfused
        } else {
            Summation::Fused
        };
        let (element, mut result) = (out.element, out.clone());
        // A product, or a sum, by itself.
        let apply = |float: fn(f32, f32) -> f32, integer: fn(i32, i32) -> i32, a: f64, b: f64| {
            match element {
                Element::S32 => f64::from(integer(a as i32, b as i32)),
                _ => f64::from(float(a as f32, b as f32)),
            }
        };
        for b in 0..batch {
            let line = |data: &Data, strides, i| {
                Line::new(data, (0..k).map(|p| place(strides, [b, i, p])))
            };
            let dense = (0..n).filter(|_| weights.is_none());
            let columns = Vec::from_iter(dense.map(|j| line(rhs, rhs_strides.transposed(), j)));
            for i in 0..m {
                let row = line(lhs, lhs_strides, i);
                let places = (0..n).map(|j| place(out_strides, [b, i, j]));
                let starts =
                    places.clone().map(|at| if self.accumulate { out.get(at) } else { 0.0 });
                let dense = |(start, column)| dot(element, summation, start, &row, column);
                let sums = match (weights, &row) {
                    (Some(weights), Line::Floats(row)) => weights.multiply(row, starts),
                    _ => starts.zip(&columns).map(dense).collect(),
                };
                for (j, (at, mut sum)) in places.zip(sums).enumerate() {
                    sum = scale.as_ref().map_or(sum, |scale| {
                        apply(|a, b| a * b, i32::wrapping_mul, sum, scale.get(j))
                    });
                    sum = bias.as_ref().map_or(sum, |bias| {
                        apply(|a, b| a + b, i32::wrapping_add, sum, bias.get(j))
                    });
                    result.set(
                        at,
                        clamp.as_ref().map_or(sum, |clamp| sum.clamp(clamp.get(0), clamp.get(1))),
                    );
                }
            }
        }
        result
    }
}

/// The size of each part of a plan's workspace.
pub fn room_bytes(plan: &Plan) -> Rooms<usize> {
    let anywhere = Memory { data: std::ptr::dangling_mut(), bytes: usize::MAX };
    let Rooms { lhs, rhs, sums } = plan.rooms(anywhere).unwrap();
    Rooms { lhs: lhs.bytes, rhs: rhs.bytes, sums: sums.bytes }
}

fn place(strides: Strides, [batch, row, column]: [usize; 3]) -> usize {
    batch * strides.batch + row * strides.row + column * strides.column
}

fn last_to_first(mut tasks: Tasks<'_>, rooms: Rooms<Memory>) {
    while tasks.count() > 1 {
        last_to_first(tasks.split_off(), rooms);
    }
    // SAFETY: each room has pages of its own, and touches their start or their end.
    unsafe { tasks.run_in(rooms) };
}
