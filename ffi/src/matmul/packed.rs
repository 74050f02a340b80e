//! A prepacked RHS in the caller's memory: a header that says what it is, and then its tiles.

use super::{Input, MatmulCpu, MatmulProblem, Output, all, given};
use crate::{Status, exports, reply};
use core::slice;
use tilewright_matmul::{Experts, Header, RhsLayout, Weights};
use tilewright_spec::{Element, MatmulType};
use tilewright_ukernels::Cpu;

/// The header that `packed` starts with.
///
/// # Safety
/// `packed` must be null, or as long as it says.
unsafe fn header_of(packed: Input) -> Result<Header, Status> {
    let start = packed.holding("packed RHS", Header::BYTES, Element::S8)?;
    // SAFETY: the buffer was just found to have room for a header.
    let header = Header(unsafe { start.cast::<[u8; Header::BYTES]>().read() });
    Status::NOT_PACKED.unless(header.has_magic()).map(|()| header)
}

/// The tiles in `packed`, if it starts with `header`.
///
/// # Safety
/// `packed` must be null, or as long as it says.
pub(super) unsafe fn tiles(packed: Input, header: &Header) -> Result<Input, Status> {
    // SAFETY: the caller vouches for the buffer.
    Status::WRONG_PACKING.unless(unsafe { header_of(packed)? } == *header)?;
    Ok(Input { data: packed.data.wrapping_add(Header::BYTES), bytes: packed.bytes - Header::BYTES })
}

/// The packed form of a problem's RHS on a CPU.
struct Packing<'a> {
    cpu: Cpu,
    problem: &'a MatmulProblem,
    ty: MatmulType,
    layout: RhsLayout,
    /// The size of the tiles, and of any summary.
    bytes: usize,
}

impl Packing<'_> {
    /// # Safety
    /// Each pointer must be null or valid, and `cpu` must hold features that this CPU has.
    unsafe fn new(cpu: *const MatmulCpu, problem: *const MatmulProblem) -> Result<Self, Status> {
        // SAFETY: the caller vouches for the pointers and the features.
        let (cpu, problem) = unsafe { (given(cpu)?.granted(), given(problem)?) };
        let (ty, layout) = problem.packed_layout(cpu, Experts::ONE)?;
        let bytes = match layout {
            RhsLayout::Packed(layout) => layout.stored_bytes(ty),
            RhsLayout::Quantized(layout) => layout.bytes(),
            RhsLayout::Strided(_) => 0,
        };
        Status::INVALID_SIZE.unless(bytes.cast_signed() >= 0)?;
        Ok(Self { cpu, problem, ty, layout, bytes })
    }

    /// Has `fill` write the tiles, and then writes the header.
    ///
    /// # Safety
    /// `packed` must be null, or as long as it says and apart from what `fill` reads.
    unsafe fn write(
        &self,
        packed: Output,
        fill: impl FnOnce(&mut [u8]) -> Result<(), tilewright_matmul::Error>,
    ) -> Result<(), Status> {
        let Header(header) = Header::new(self.ty, self.layout).ok_or(Status::INVALID_FLAGS)?;
        let start = packed.holding("packed RHS", Header::BYTES + self.bytes, self.ty.rhs())?;
        // SAFETY: the buffer was just found long enough.
        let packed = unsafe { slice::from_raw_parts_mut(start, Header::BYTES + self.bytes) };
        let (room, tiles) = packed.split_at_mut(Header::BYTES);
        let filled = fill(tiles).and_then(|()| match self.layout {
            RhsLayout::Packed(layout) => layout.complete(self.cpu, tiles),
            RhsLayout::Quantized(_) | RhsLayout::Strided(_) => Ok(()),
        });
        let filled = filled.map_err(Status::from);
        match filled {
            Ok(()) => room.copy_from_slice(&header),
            // The tiles are partly written, so no earlier header may vouch for them.
            Err(Status::NOT_FINITE) => room.fill(0),
            Err(_) => {}
        }
        filled
    }

    /// [`write`](Self::write) for a problem that must be a quantized one.
    unsafe fn import(&self, weights: Weights<'_>, packed: Output) -> Result<(), Status> {
        let RhsLayout::Quantized(layout) = self.layout else {
            return Err(Status::INVALID_QUANTIZATION);
        };
        // SAFETY: the caller vouches for the buffer.
        unsafe { self.write(packed, |tiles| layout.pack(weights, tiles)) }
    }
}

exports!(
    /// Gives the size of the problem's RHS when packed.
    fn tw_matmul_packed_bytes(
        cpu: *const MatmulCpu,
        problem: *const MatmulProblem,
        bytes: *mut usize,
    ) {
        reply(bytes, Header::BYTES + Packing::new(cpu, problem)?.bytes)
    }

    /// Packs the problem's RHS, and quantizes it if the problem says so.
    fn tw_matmul_pack(
        cpu: *const MatmulCpu,
        problem: *const MatmulProblem,
        rhs: Input,
        packed: Output,
    ) {
        let packing @ Packing { cpu, problem, .. } = Packing::new(cpu, problem)?;
        let (element, strides) = (problem.checked_type()?.rhs(), problem.rhs);
        // Packing checks the length of the RHS, which it does not read if there are no tiles.
        rhs.holding("RHS", packing.bytes.min(1), element)?;
        let rhs = if packing.bytes > 0 { all(rhs)? } else { &[] };
        match packing.layout {
            RhsLayout::Packed(layout) => {
                packing.write(packed, |tiles| layout.pack(cpu, rhs, strides, tiles))
            }
            RhsLayout::Quantized(_) | RhsLayout::Strided(_) => {
                packing.import(Weights::Floats(element, rhs, strides), packed)
            }
        }
    }

    /// Packs the blocks of a GGUF tensor.
    fn tw_matmul_pack_gguf(
        cpu: *const MatmulCpu,
        problem: *const MatmulProblem,
        blocks: Input,
        packed: Output,
    ) {
        Packing::new(cpu, problem)?.import(Weights::Gguf(all(blocks)?), packed)
    }

    /// Packs the inputs of onnxruntime's MatMulNBits.
    fn tw_matmul_pack_nbits(
        cpu: *const MatmulCpu,
        problem: *const MatmulProblem,
        codes: Input,
        scales: Input,
        zero_points: Input,
        packed: Output,
    ) {
        let packing = Packing::new(cpu, problem)?;
        let (codes, scales, zero_points) = (all(codes)?, all(scales)?, all(zero_points)?);
        let block = packing.problem.quantization.group;
        packing.import(Weights::NBits { block, codes, scales, zero_points }, packed)
    }

    /// Packs the problem's RHS from a buffer in which it was packed for any CPU.
    fn tw_matmul_repack(
        cpu: *const MatmulCpu,
        problem: *const MatmulProblem,
        from: Input,
        packed: Output,
    ) {
        let packing = Packing::new(cpu, problem)?;
        let (ty, found) = header_of(from)?.read().ok_or(Status::NOT_PACKED)?;
        Status::WRONG_PACKING.unless(ty == packing.ty)?;
        let tiles = &all(from)?[Header::BYTES..];
        match (found, packing.layout) {
            (RhsLayout::Quantized(old), RhsLayout::Quantized(new))
                if (old.size(), old.format()) == (new.size(), new.format()) =>
            {
                let tiles = tiles.get(..old.bytes()).ok_or(Status::SHORT_BUFFER)?;
                packing.import(Weights::Packed(old.tile(), tiles), packed)
            }
            (RhsLayout::Packed(old), RhsLayout::Packed(new)) => {
                packing.write(packed, |to| new.repack(&old, tiles, to))
            }
            _ => Err(Status::WRONG_PACKING),
        }
    }
);
