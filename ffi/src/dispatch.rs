//! What a module of `tilewright iree-compile` calls: one workgroup's share of a whole operation.

use crate::matmul::all;
use crate::{MatmulCpu, Status};
use core::{ptr, slice};
use tilewright_matmul::{
    Caches, Epilogue, Extras, LhsForm, Memory, Operands, PackedLayout, Plan, Problem,
    QuantizedLayout, RhsLayout, Strides, Weights,
};
use tilewright_spec::quantization::{Offset, Scheme, WeightFormat};
use tilewright_spec::{MatmulType, Rounding};
use tilewright_ukernels::{Convolution, Cpu, Image, Stack};

/// What a dispatch does. Its words are the number of its workgroup, the count of those, this, an address and a
/// length for each of its buffers, and what is listed here. A CPU is two words of a [`MatmulCpu`]. Weights
/// are the type's code, K, N, N0 and K0 or zeros, and the four numbers of any quantization.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    /// The LHS, the RHS, the result and a workspace. Then the CPU, the weights, the batch, M, whether to
    /// accumulate, and the strides of each matrix.
    Matmul,
    /// An RHS and its packed form. Then the weights, and the strides of the RHS.
    Pack,
    /// The three arrays of MatMulNBits, and their packed form. Then the weights.
    Import,
    /// A buffer and its copy.
    Copy,
    /// An input with its channels last, a filter and a result, as a [`Convolution`] has them. Then the CPU,
    /// the input's four sizes, the blocks of the result and their channels, its pixels, the window, the steps, and how
    /// many bands of rows each block is shared out in.
    Convolve,
}

/// Does the work that `words` describe. It traps if that fails, as IREE would ignore a status.
///
/// # Safety
/// The words must be those of an [`Operation`], with valid buffers and features that this CPU has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_iree_dispatch(words: *const usize) {
    const MATMUL: usize = Operation::Matmul as usize;
    const PACK: usize = Operation::Pack as usize;
    const IMPORT: usize = Operation::Import as usize;
    const COPY: usize = Operation::Copy as usize;
    let mut words = Words(words);
    // SAFETY: each function takes the words of its operation, which the caller vouches for.
    let done = unsafe {
        let [task, tasks, operation] = words.take();
        match operation {
            MATMUL => multiply(words, task, tasks),
            PACK => pack(words),
            IMPORT => import(words),
            COPY => {
                let [from, to] = words.buffers();
                return to.data.copy_from_nonoverlapping(from.data, to.bytes);
            }
            _ => convolve(words, task),
        }
    };
    assert!(done.is_ok());
}

/// Those that are left. Each method needs them to start with what it takes.
struct Words(*const usize);

impl Words {
    unsafe fn take<const COUNT: usize>(&mut self) -> [usize; COUNT] {
        let first = self.0;
        self.0 = first.wrapping_add(COUNT);
        // SAFETY: the caller vouches for so many.
        unsafe { first.cast::<[usize; COUNT]>().read() }
    }

    unsafe fn buffers<const COUNT: usize>(&mut self) -> [Memory; COUNT] {
        // SAFETY: the caller vouches for so many.
        let pairs = [(); COUNT].map(|()| unsafe { self.take() });
        pairs.map(|[address, bytes]| Memory {
            data: ptr::with_exposed_provenance_mut(address),
            bytes,
        })
    }

    unsafe fn strides(&mut self) -> Strides {
        // SAFETY: the caller vouches for them.
        let [batch, row, column] = unsafe { self.take() };
        Strides { batch, row, column }
    }

    unsafe fn cpu(&mut self) -> Cpu {
        let mut cpu = MatmulCpu::default();
        // SAFETY: the caller vouches for the words, and for their features.
        unsafe {
            [cpu.cpu_data[0], cpu.extra_features] = self.take().map(|word| word as u64);
            cpu.granted()
        }
    }

    /// The type, K and N, and the layout of packed weights.
    unsafe fn weights(&mut self) -> Result<(MatmulType, [usize; 2], Option<RhsLayout>), Status> {
        // SAFETY: the caller vouches for them.
        let [ty, k, n, n0, k0, numbers @ .., group] = unsafe { self.take::<9>() };
        let ty = MatmulType::of_code(ty as u32).ok_or(Status::INVALID_FLAGS)?;
        let layout = match WeightFormat::numbered(numbers.map(|it| it as u32), group) {
            Some(format) => {
                Some(RhsLayout::Quantized(QuantizedLayout::with_tile(format, k, n, [n0, k0])?))
            }
            None => PackedLayout::with_tile(ty.rhs(), k, n, [n0, k0]).map(RhsLayout::Packed),
        };
        Ok((ty, [k, n], layout))
    }
}

#[inline(never)]
unsafe fn multiply(mut words: Words, task: usize, tasks: usize) -> Result<(), Status> {
    // SAFETY: these are the words of a matmul. Each task has its own part of the workspace.
    unsafe {
        let ([lhs, rhs, out, shared], cpu) = (words.buffers(), words.cpu());
        let ((ty, [k, n], packed), [batch, m, accumulate]) = (words.weights()?, words.take());
        let problem = Problem {
            ty,
            batch,
            m,
            n,
            k,
            lhs: words.strides(),
            lhs_form: LhsForm::Plain,
            rhs: packed.unwrap_or(RhsLayout::Strided(words.strides())),
            out: words.strides(),
            accumulate: accumulate > 0,
            rounding: Rounding::Reproducible,
            extras: Extras { stack: Stack::Small, ..Extras::NONE },
        };
        let bytes = shared.bytes / tasks;
        let workspace = Memory { data: shared.data.add(task * bytes), bytes };
        // Smaller caches ask for less workspace.
        for halvings in 0..6 {
            let [l1, l2] = [Caches::COMMON.l1, Caches::COMMON.l2].map(|it| it >> halvings);
            let plan = &Plan::new(cpu, Caches { l1, l2 }, &problem, tasks)?;
            if let Ok(rooms) = plan.rooms(workspace) {
                let (operands, end) = (Operands { lhs, rhs, out, summary: None }, plan.tasks());
                let range = task.min(end)..end.min(task + 1);
                plan.bind_raw(operands, &Epilogue::<Memory>::NONE, range)?.run_in(rooms);
                return Ok(());
            }
        }
        Err(Status::SHORT_BUFFER)
    }
}

/// It may run while the module is compiled, on another CPU than the module's.
#[inline(never)]
unsafe fn pack(mut words: Words) -> Result<(), Status> {
    // SAFETY: these are the words of packing, and every CPU has no features.
    unsafe {
        let [rhs, packed] = words.buffers();
        let (rhs, packed) = (all(rhs)?, slice::from_raw_parts_mut(packed.data, packed.bytes));
        let (_, _, Some(RhsLayout::Packed(layout))) = words.weights()? else {
            return Err(Status::NOT_PACKED);
        };
        Ok(layout.pack(MatmulCpu::default().granted(), rhs, words.strides(), packed)?)
    }
}

#[inline(never)]
unsafe fn import(mut words: Words) -> Result<(), Status> {
    // SAFETY: these are the words of an import.
    unsafe {
        let [codes, scales, zero_points, packed] = words.buffers();
        let (codes, scales) = (all(codes)?, all(scales)?);
        let (_, _, Some(RhsLayout::Quantized(layout))) = words.weights()? else {
            return Err(Status::NOT_PACKED);
        };
        let Scheme { group: block, offset, .. } = Scheme::of(layout.format());
        let zero_points = if offset == Offset::None { &[] } else { all(zero_points)? };
        let packed = slice::from_raw_parts_mut(packed.data, packed.bytes);
        Ok(layout.pack(Weights::NBits { block, codes, scales, zero_points }, packed)?)
    }
}

#[inline(never)]
unsafe fn convolve(mut words: Words, task: usize) -> Result<(), Status> {
    // SAFETY: these are the words of a convolution. Each task has its own rows of the result.
    unsafe {
        let ([input, filter, out], cpu) = (words.buffers(), words.cpu());
        let ([batch, height, width, c0], [outputs, k0], size @ [rows, columns]) =
            (words.take(), words.take(), words.take());
        let (window, steps, [bands]) = (words.take(), words.take(), words.take());
        let (block, band) = (task / bands, task % bands);
        let [top, bottom] = [band, band + 1].map(|it| it * rows / bands);
        let image = |memory: Memory, offset: usize, strides: [usize; 3]| Image {
            data: memory.data.cast(),
            offset: offset.cast_signed(),
            strides: strides.map(usize::cast_signed),
        };
        let (line, run, row) = (width * c0, window[1] * c0 * k0, columns * k0);
        let operands = [
            image(input, top * steps[0] * line, [height * line, 0, line]),
            image(filter, block * window[0] * run, [window[0] * run, 0, run]),
            image(out, (block * rows + top) * row, [outputs * rows * row, 0, row]),
        ];
        let size = [bottom - top, size[1]];
        let op = Convolution {
            batch,
            outputs: 1,
            size,
            inputs: 1,
            window,
            k0,
            c0,
            steps,
            accumulate: false,
        };
        Ok(op.run(cpu, operands)?)
    }
}
