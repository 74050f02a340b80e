//! One matmul, run and compared with the oracle.

use std::cell::RefCell;
use tilewright_matmul::{
    ActivationLayout, Axis, Caches, Choice, Epilogue, Extras, LhsForm, Memory, Operands,
    PackedLayout, Plan, Problem, QuantizedLayout, RhsLayout, Rooms, Strides, Tasks, Weights,
};
use tilewright_spec::quantization::WeightFormat;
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
    pub quantized: Option<WeightFormat>,
    /// Whether the LHS is then quantized beforehand.
    pub prequantized: bool,
    pub accumulate: bool,
    /// Any but the default needs values whose sums are exact.
    pub rounding: Rounding,
    /// Whether there is a scale, a bias and a clamp.
    pub epilogue: [bool; 3],
    pub extras: Extras,
    /// Whether the epilogue has more, which is then random.
    pub has_more: bool,
    /// Whether signed weights keep within ±64.
    pub small_weights: bool,
    pub values: Values,
    /// The tile of a prepacked RHS, if it is not the one that the CPU prefers.
    pub tile: Option<[usize; 2]>,
    /// Which of the batch, the rows and the columns of each operand go backwards through memory.
    pub reversed: [[bool; 3]; 3],
}

thread_local! {
    static ROOM: RefCell<[Guarded; 16]> = RefCell::new([(); 16].map(|()| Guarded::new(9 << 20)));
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
            prequantized: false,
            accumulate: false,
            rounding: Rounding::Reproducible,
            epilogue: [false; 3],
            extras: Extras::NONE,
            has_more: false,
            small_weights: false,
            values: Values::Any,
            tile: None,
            reversed: [[false; 3]; 3],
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
        let reverses = rng.usize(..4) == 0;
        Self {
            reversed: [(); 3].map(|()| [(); 3].map(|()| reverses && rng.bool())),
            strides,
            prepacked,
            accumulate: rng.bool(),
            epilogue: [(); 3].map(|()| rng.usize(..3) == 0),
            values: if rng.usize(..4) == 0 { Values::Extreme } else { Values::Any },
            ..Self::row_major(ty, size)
        }
    }

    /// The same with [`Rounding::Fast`].
    pub fn fast(self) -> Self {
        Self { rounding: Rounding::Fast, values: Values::Exact, ..self }
    }

    /// The same with a dense RHS that is contiguous along K.
    pub fn with_columns(mut self) -> Self {
        let [.., n, k] = self.size;
        self.strides[1] = Strides { batch: k * n, row: 1, column: k };
        self
    }

    /// Where an operand's first element is, and its strides with their signs.
    fn signed(&self, operand: usize) -> (usize, Strides) {
        let ([batch, m, n, k], Strides { batch: apart, row, column }) =
            (self.size, self.strides[operand]);
        let sizes = [
            [batch, m / self.extras.experts.rows(), k],
            [batch / self.extras.group, k, n],
            [batch, m, n],
        ][operand];
        let is_plain = operand != 1
            || !self.prepacked && self.quantized.is_none() && self.ty.rhs().bits() >= 8;
        let (mut first, mut strides) = (0, [apart, row, column]);
        for axis in (0..3).filter(|&it| {
            self.reversed[operand][it] && is_plain && !self.prequantized && !sizes.contains(&0)
        }) {
            first += (sizes[axis] - 1) * strides[axis];
            strides[axis] = strides[axis].wrapping_neg();
        }
        (first, Strides { batch: strides[0], row: strides[1], column: strides[2] })
    }

    pub fn problem(&self) -> Problem {
        let Self { ty, size: [batch, m, n, k], accumulate, .. } = *self;
        let [lhs, rhs, out] = [0, 1, 2].map(|it| self.signed(it).1);
        let (rhs, lhs_form, rounding) = (RhsLayout::Strided(rhs), LhsForm::Plain, self.rounding);
        Problem {
            ty,
            batch,
            m,
            n,
            k,
            lhs,
            lhs_form,
            rhs,
            out,
            accumulate,
            rounding,
            extras: Extras { signed: self.reversed != [[false; 3]; 3], ..self.extras },
        }
    }

    /// Checks every byte of the result's buffer, after each of the ways that a plan could choose. It
    /// returns the most tasks that there were.
    pub fn check(&self, cpu: Cpu, caches: Caches, threads: usize, rng: &mut Rng) -> usize {
        let ([batch, m, n, k], mut problem) = (self.size, self.problem());
        let mut data = [0, 1, 2].map(|operand| {
            let (sizes, strides) = (
                [
                    [batch.max(1), m / self.extras.experts.rows(), k],
                    [batch.max(1), k, n],
                    [batch, m, n],
                ][operand],
                self.strides[operand],
            );
            let unused = sizes.contains(&0) || operand == 1 && self.quantized.is_some();
            let Axis { count, strides: apart } = self.extras.outer;
            let len = if unused {
                0
            } else {
                (count - 1) * apart[operand] + place(strides, sizes.map(|size| size - 1)) + 1
            };
            let element = if operand == 2 { self.result() } else { self.ty.elements()[operand] };
            Data::random(rng, element, len, self.values)
        });
        if self.small_weights {
            let rhs = &data[1];
            data[1] =
                Data::from_fn(rhs.element, rhs.bytes.len(), |index| (rhs.get(index) / 2.0).ceil());
        }
        let (mut epilogue, experts) = (self.random_epilogue(rng), self.extras.experts);
        if experts.choices > 0 {
            let named = Vec::from_iter((0..m).map(|_| rng.u32(..experts.count)));
            epilogue.more.get_or_insert_default().experts =
                Some(Data::from_fn(Element::S32, m, |row| named[row].into()));
        }
        let quantized = self.quantized.map(|format| {
            // Runs of one value reach the ends of the integer sums.
            let (lhs, value) = (&mut data[0], if rng.bool() { 1.5 } else { -1.5 });
            (0..(lhs.bytes.len() / 4).min(32)).for_each(|index| lhs.set(index, value));
            let n = self.extras.experts.columns(n);
            let layout = QuantizedLayout::new(cpu.target(), format, k, n).unwrap();
            (layout, Quantized::random(rng, layout.format(), [k, n]))
        });
        let weights = quantized.as_ref().map(|(_, weights)| weights);
        let expected = self.expected(cpu, &data, weights, &epilogue);
        let expected =
            if self.values == Values::Exact { unsigned_zeros(&expected) } else { expected };

        let [lhs, rhs, out] = &data;
        let (mut lhs, mut rhs) = (lhs.bytes.clone(), rhs.bytes.clone());
        let mut summary = None;
        if let Some((layout, weights)) = &quantized {
            rhs = crate::quantized::pack(
                *layout,
                Weights::Packed([1, 1], &weights.packed_by_column()),
            );
            problem.rhs = RhsLayout::Quantized(*layout);
            if self.prequantized {
                let layout = ActivationLayout::new(cpu, *layout, m).unwrap();
                let mut strips = vec![0xFF; layout.bytes()];
                layout.quantize(&lhs, self.strides[0], &mut strips).unwrap();
                (problem.lhs_form, lhs) = (LhsForm::Quantized, strips);
            }
        } else if self.prepacked {
            let tile =
                self.tile.unwrap_or(PackedLayout::new(cpu.target(), self.ty, k, n).unwrap().tile());
            let layout = PackedLayout::with_tile(self.ty.rhs(), k, n, tile).unwrap();
            let mut packed = vec![0xFF; layout.bytes()];
            layout.pack(cpu, &rhs, self.strides[1], &mut packed).unwrap();
            if self.small_weights || self.extras.zero_points && rng.bool() {
                let mut bytes = vec![0xFF; layout.summary_bytes()];
                layout.summarize(cpu, &packed, &mut bytes).unwrap();
                summary = Some(bytes);
            }
            (problem.rhs, rhs) = (RhsLayout::Packed(layout), packed);
        }
        let mut plans = Vec::new();
        let plan = |it| plans.push((it, Plan::with(&it, cpu, caches, &problem, threads).unwrap()));
        Choice::each(cpu, &problem, plan).unwrap();
        let runs = plans.iter().flat_map(|it| [(it, Edge::Start), (it, Edge::End)]);
        for ((choice, plan), edge) in runs {
            let found = ROOM.with_borrow_mut(
                |[lhs_room, rhs_room, out_room, summary_room, a, b, c, others @ ..]| {
                    let others = RefCell::new(others.iter_mut());
                    let placed = |_, it: &Data| {
                        Ok::<_, ()>(&*others.borrow_mut().next().unwrap().place(&it.bytes, edge))
                    };
                    let epilogue = epilogue.try_map(placed).unwrap();
                    let (lhs, rhs) = (&*lhs_room.place(&lhs, edge), &*rhs_room.place(&rhs, edge));
                    let result = out_room.place(&out.bytes, edge);
                    let summary = summary.as_ref().map(|it| &*summary_room.place(it, edge));
                    let from_first = |operand: usize, memory: Memory| Memory {
                        data: memory
                            .data
                            .wrapping_add(data[operand].element.bytes(self.signed(operand).0)),
                        ..memory
                    };
                    let (lhs, rhs) = (from_first(0, lhs.into()), from_first(1, rhs.into()));
                    let operands = Operands {
                        lhs,
                        rhs,
                        out: from_first(2, result.into()),
                        summary: summary.map(Memory::from),
                    };
                    // SAFETY: the buffers hold the operands, and each starts at its first element.
                    let tasks =
                        unsafe { plan.bind_raw(operands, &epilogue, 0..plan.tasks()) }.unwrap();
                    let room =
                        |room: &mut Guarded, bytes| room.place(&vec![0xFF; bytes], edge).into();
                    let Rooms { lhs, rhs, sums } = room_bytes(plan);
                    last_to_first(
                        tasks,
                        Rooms { lhs: room(a, lhs), rhs: room(b, rhs), sums: room(c, sums) },
                    );
                    Data { element: out.element, bytes: result.to_vec() }
                },
            );
            let found = if self.values == Values::Exact { unsigned_zeros(&found) } else { found };
            assert_eq!(
                found.difference(&expected),
                None,
                "{choice:?}: {problem:?}, {:?}, {caches:?}",
                epilogue.try_map(|_, it| Ok::<_, ()>(it.bytes.len()))
            );
        }
        plans.iter().map(|(_, plan)| plan.tasks()).max().unwrap()
    }

    fn expected(
        &self,
        cpu: Cpu,
        [lhs, rhs, out]: &[Data; 3],
        weights: Option<&Quantized>,
        epilogue: &Epilogue<Data>,
    ) -> Data {
        let ([batch, m, n, k], signed) = (self.size, [0, 1, 2].map(|it| self.signed(it)));
        let [lhs_strides, rhs_strides, out_strides] = signed.map(|it| it.1);
        let lacks_fma = Arch::HOST == Arch::X86_64 && !Tier::AVX2.runs_on(cpu.target());
        let summation = if lacks_fma && self.ty.rhs().bits() >= 32 {
            Summation::Unfused
        } else {
            Summation::Fused
        };
        let (Extras { outer, group, experts, .. }, mut result) = (self.extras, out.clone());
        for (o, b) in (0..outer.count).flat_map(|o| (0..batch).map(move |b| (o, b))) {
            let at = |operand: usize, strides, indices| {
                (o * outer.strides[operand] + signed[operand].0)
                    .wrapping_add(place(strides, indices))
            };
            let line = |operand: usize, data: &Data, strides, [b, i]: [usize; 2]| {
                let line = Line::new(data, (0..k).map(|p| at(operand, strides, [b, i, p])));
                match (line, self.zero_point(epilogue, operand, [o, b, i, i])) {
                    (Line::Integers(it), zero) => {
                        Line::Integers(it.iter().map(|it| it - zero).collect())
                    }
                    (floats, _) => floats,
                }
            };
            let dense = (0..n).filter(|_| weights.is_none());
            let columns = Vec::from_iter(
                dense.map(|j| line(1, rhs, rhs_strides.transposed(), [b / group, j])),
            );
            for i in 0..m {
                let row = line(0, lhs, lhs_strides, [b, i / experts.rows()]);
                let named = epilogue.more.as_ref().and_then(|it| it.experts.as_ref());
                let expert =
                    named.map_or(b / group % experts.count as usize, |it| it.get(i) as usize);
                let places = (0..n).map(|j| at(2, out_strides, [b, i, j]));
                let starts =
                    places.clone().map(|at| if self.accumulate { out.get(at) } else { 0.0 });
                let dense = |(start, column)| dot(out.element, summation, start, &row, column);
                let sums = match (weights, &row) {
                    (Some(weights), Line::Floats(row)) => weights.multiply(row, starts, expert * n),
                    _ => starts.zip(&columns).map(dense).collect(),
                };
                for (j, (at, sum)) in places.zip(sums).enumerate() {
                    result.set(at, self.finish(epilogue, [o, b, i, j], sum, out.get(at)));
                }
            }
        }
        result
    }

    pub fn result(&self) -> Element {
        self.extras.result.unwrap_or(self.ty.out())
    }
}

/// The size of each part of a plan's workspace.
pub fn room_bytes(plan: &Plan) -> Rooms<usize> {
    let anywhere = Memory { data: std::ptr::dangling_mut(), bytes: usize::MAX };
    let Rooms { lhs, rhs, sums } = plan.rooms(anywhere).unwrap();
    Rooms { lhs: lhs.bytes, rhs: rhs.bytes, sums: sums.bytes }
}

/// Even an exact sum of zeros has a sign that depends on the order.
fn unsigned_zeros(data: &Data) -> Data {
    let len = data.bytes.len() / data.element.bytes(1);
    Data::from_fn(data.element, len, |index| data.get(index) + 0.0)
}

fn place(strides: Strides, [batch, row, column]: [usize; 3]) -> usize {
    let each = [(batch, strides.batch), (row, strides.row), (column, strides.column)];
    each.into_iter().fold(0, |sum, (index, stride)| sum.wrapping_add(index.wrapping_mul(stride)))
}

fn last_to_first(mut tasks: Tasks<'_>, rooms: Rooms<Memory>) {
    while tasks.count() > 1 {
        last_to_first(tasks.split_off(), rooms);
    }
    // SAFETY: each room has pages of its own, and touches their start or their end.
    unsafe { tasks.run_in(rooms) };
}
