//! This CPU's kernels and rayon's threads, as a compiled program needs them.

use rayon::prelude::*;
use tilewright_compiler::{
    Error, Scalar,
    machine::{self, Input, Machine, Output, Product, Window},
};
use tilewright_matmul::{
    Epilogue, Extras, Header, LhsForm, More, Number, Operands, PackedLayout, Problem, RhsLayout,
    Strides,
};
use tilewright_spec::{Element, MatmulType, Rounding, Target, Tile, choice};
use tilewright_ukernels::{Cpu, Kernel, Mmt4d, Packing, Panels, Strided};

use crate::matmul::threads;

pub struct Native(pub Cpu);

impl Native {
    fn layout(&self, ty: MatmulType, k: usize, n: usize) -> Result<PackedLayout, Error> {
        PackedLayout::new(self.0.target(), ty, k, n).map_err(Error::new)
    }
}

impl Machine for Native {
    fn threads(&self) -> usize {
        rayon::current_num_threads()
    }

    fn launch<W: Send, R: Send>(&self, workgroups: Vec<W>, run: impl Fn(W) -> R + Sync) -> Vec<R> {
        match workgroups.len() {
            // A small program does not start the global pool.
            ..=1 => workgroups.into_iter().map(run).collect(),
            _ => workgroups.into_par_iter().map(&run).collect(),
        }
    }

    fn tile(&self, ty: MatmulType) -> Tile {
        choice::query(self.0.target(), ty)
    }

    fn packed_bytes(&self, ty: MatmulType, k: usize, n: usize) -> Result<usize, Error> {
        Ok(self.layout(ty, k, n)?.stored_bytes(ty))
    }

    fn prepack(&self, ty: MatmulType, rhs: &Input, packed: &mut [u8]) -> Result<(), Error> {
        let [_, k, n] = sizes(rhs);
        let layout = self.layout(ty, k, n)?;
        let stored = &mut packed[..layout.stored_bytes(ty)];
        layout
            .pack(self.0, bytes(rhs), strides(rhs), stored)
            .and_then(|()| layout.complete(self.0, stored))
            .map_err(Error::new)
    }

    fn export(
        &self,
        ty: MatmulType,
        [k, n]: [usize; 2],
        packed: &[u8],
        target: Target,
    ) -> Result<Vec<u8>, Error> {
        let layout = PackedLayout::new(target, ty, k, n).map_err(Error::new)?;
        let mut bytes = Vec::from_iter(
            Header::new(ty, RhsLayout::Packed(layout)).into_iter().flat_map(|it| it.0),
        );
        bytes.resize(Header::BYTES + layout.stored_bytes(ty), 0);
        layout
            .repack(&self.layout(ty, k, n)?, packed, &mut bytes[Header::BYTES..])
            .and_then(|()| layout.complete(self.0, &mut bytes[Header::BYTES..]))
            .map_err(Error::new)?;
        Ok(bytes)
    }

    fn matmul(&self, product: &Product, inputs: &[Input], out: Output) -> Result<(), Error> {
        let Product { ty, accumulate, prepacked, function, clamp, .. } = *product;
        let ([batch, m, n], [.., k]) = (sizes(&out), sizes::<3, _>(&inputs[0]));
        let rhs = match prepacked {
            true => RhsLayout::Packed(self.layout(ty, k, n)?),
            false => RhsLayout::Strided(strides(&inputs[1])),
        };
        let lhs = strides(&inputs[0]);
        let rounding = Rounding::Reproducible;
        let (lhs_form, result) = (LhsForm::Plain, strides(&out));
        let problem = Problem {
            ty,
            batch,
            m,
            n,
            k,
            lhs,
            lhs_form,
            rhs,
            out: result,
            accumulate,
            rounding,
            extras: Extras::NONE,
        };
        let [scale, bias, times, plus] = product.among(inputs);
        let along = |Strides { batch, row, column }| [0, batch, row, column];
        let more = More {
            function,
            matrices: [times, plus].map(|it| it.map(bytes)),
            strides: [times, plus].map(|it| it.map(strides).map_or([0; 4], along)),
            ..More::default()
        };
        let epilogue = Epilogue {
            scale: scale.map(bytes),
            bias: bias.map(bytes),
            clamp: clamp.map(|bounds| {
                bounds.map(|bound| Number::new(&(bound.bits() as u32).to_ne_bytes()))
            }),
            more: (function.is_some() || times.or(plus).is_some()).then_some(more),
        };
        let summary = match rhs {
            RhsLayout::Packed(layout) if layout.stored_bytes(ty) > layout.bytes() => {
                bytes(&inputs[1]).get(layout.bytes()..)
            }
            _ => None,
        };
        let (lhs, rhs, start) = (bytes(&inputs[0]), bytes(&inputs[1]), start(&out));
        let operands = Operands { lhs, rhs, out: &mut out.data[start..], summary };
        // SAFETY: the operands are slices, and no stride is signed.
        #[allow(unsafe_code)]
        unsafe { threads::run(self.0, &problem, None, operands, &epilogue) }.map_err(Error::new)
    }

    fn pack(
        &self,
        flat: Input,
        packed: Output,
        transposed: bool,
        with: Scalar,
    ) -> Result<(), Error> {
        let packing = packing(&flat, &packed, transposed);
        packing.pack(self.0, strided(flat), strided(packed), with.bits()).map_err(Error::new)
    }

    fn unpack(&self, packed: Input, flat: Output, transposed: bool) -> Result<(), Error> {
        let packing = packing(&flat, &packed, transposed);
        packing.unpack(self.0, strided(packed), strided(flat)).map_err(Error::new)
    }

    fn mmt4d(
        &self,
        call: machine::Mmt4d,
        lhs: Input,
        rhs: Input,
        out: Output,
    ) -> Result<(), Error> {
        let ([m, k, m0, k0], [n, _, n0]) = (sizes(&lhs), sizes(&rhs));
        let rounding =
            if call.round_each_step { Rounding::EachStep } else { Rounding::Reproducible };
        let op = Mmt4d { m, n, k, accumulate: call.accumulate };
        Kernel::new(self.0, call.ty, Tile::new(m0, n0, k0), rounding)
            .and_then(|kernel| kernel.run(op, panels(lhs), panels(rhs), panels(out)))
            .map_err(Error::new)
    }
}

/// The first few of an array's sizes.
fn sizes<const RANK: usize, B>(array: &Window<B>) -> [usize; RANK] {
    std::array::from_fn(|dimension| array.shape[dimension])
}

/// The bytes before an array, which starts on a whole one.
fn start<B>(array: &Window<B>) -> usize {
    array.offset * array.element.bits() as usize / 8
}

fn bytes<'a>(array: &Input<'a>) -> &'a [u8] {
    &array.data[start(array)..]
}

fn strides<B>(matrices: &Window<B>) -> Strides {
    Strides { batch: matrices.strides[0], row: matrices.strides[1], column: matrices.strides[2] }
}

fn strided<B>(array: Window<B>) -> Strided<B> {
    let strides = [0, 1].map(|dimension| array.strides[dimension].cast_signed());
    Strided { data: array.data, offset: array.offset.cast_signed(), strides }
}

fn panels<B>(packed: Window<B>) -> Panels<B> {
    let Strided { data, offset, strides: [stride, _] } = strided(packed);
    Panels { data, offset, strides: [stride] }
}

fn packing<A, B>(flat: &Window<A>, packed: &Window<B>, transposed: bool) -> Packing {
    let [down, across, a, b] = sizes(packed);
    Packing {
        // Only the width matters.
        element: match flat.element.bits() {
            8 => Element::S8,
            16 => Element::S16,
            _ => Element::S32,
        },
        size: sizes(flat),
        tiles: [down, across],
        tile: if transposed { [b, a] } else { [a, b] },
        transpose_inner: transposed,
        transpose_outer: false,
    }
}
