//! How a problem is computed: by which driver, and in which pieces.

mod caches;
mod choice;
mod jobs;
mod pieces;
mod tasks;

pub use caches::Caches;
pub use choice::Choice;
pub use tasks::{Operands, Tasks};

use crate::drivers::{Dims, Driver, Offsets, Routing, Sections, Small};
use crate::epilogue::Extent;
use crate::problem::Matrix;
use crate::select::Kernels;
use crate::{ActivationLayout, Axis, Error, Experts, LhsForm, Memory, Problem, Rooms};
use pieces::Pieces;
use tilewright_spec::Element;
use tilewright_ukernels::{Cpu, cache::LINE};

/// How to compute one [`Problem`]. It holds no data, and can be used from many threads at once.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    cpu: Cpu,
    extent: Extent,
    /// Those of the inputs and the result, which a small product would notice looking up.
    elements: [Element; 3],
    accumulate: bool,
    is_signed: bool,
    /// What is computed, which may be the transpose of what was asked.
    matrices: [Matrix; 3],
    k: usize,
    /// The rows in a strip of the LHS and the tile of the RHS, if they are packed.
    strip: Option<u16>,
    panel: Option<[u16; 2]>,
    transposed: bool,
    /// The bytes that the user's LHS, RHS and result span.
    spans: [usize; 3],
    /// What repeats the batch of the matrices, the innermost first.
    axes: [Axis; 2],
    pieces: Pieces,
    driver: Driver,
    route: Route,
    /// Whether the kernels do all the work in one go, unless there is an epilogue.
    is_bare: bool,
    rooms: Rooms<usize>,
}

/// What lies between the tasks and the driver.
#[derive(Clone, Copy, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is no heap")]
enum Route {
    Plain,
    Small(Small),
    Sections(Sections),
    Offsets(Offsets),
    Activations(ActivationLayout),
    Experts(Routing),
}

impl Plan {
    /// Plans `problem` as at most `threads` tasks, and as one if there is little work.
    pub fn new(cpu: Cpu, caches: Caches, problem: &Problem, threads: usize) -> Result<Self, Error> {
        let mut best = None::<(f32, Choice)>;
        Choice::each(cpu, problem, |choice| {
            let cycles = choice.cycles();
            if best.as_ref().is_none_or(|best| cycles < best.0) {
                best = Some((cycles, choice));
            }
        })?;
        Self::with(
            &best.expect("a problem that is not refused has kernels").1,
            cpu,
            caches,
            problem,
            threads,
        )
    }

    /// The same, in one of the ways that [`Choice::each`] offers for that CPU and problem.
    pub fn with(
        &Choice { ref problem, transposed, kernels }: &Choice,
        cpu: Cpu,
        caches: Caches,
        asked: &Problem,
        threads: usize,
    ) -> Result<Self, Error> {
        let (sections, caches) = (Sections::of(problem), caches.within_reason());
        let longest = match sections {
            Some(_) => Sections::SIDE,
            None if problem.has_offsets() => Offsets::SIDE,
            None => usize::MAX,
        };
        // The axes of an empty result can be too long to compute with.
        let mut axes = if problem.batch > 0 { asked.split().1 } else { [Axis::ONE; 2] };
        axes.iter_mut().for_each(|axis| axis.strides.swap(0, transposed.into()));
        let (mut grain, mut strip) = (kernels.grain(), problem.lhs_panel());
        grain.m0 *= strip.unwrap_or(1);
        let pieces = Pieces::new(problem, axes[0].count * axes[1].count, grain, threads, longest);
        let inner = sections.map_or(*problem, |sections| sections.inner(problem));
        let piece = Dims { m: pieces.size[0], n: pieces.size[1], k: inner.k };
        let (driver, mut rooms) = Driver::new(kernels, caches, &inner, piece);
        let mut matrices = problem.matrices();
        let route =
            if let (LhsForm::Quantized, Kernels::Quantized(kernels)) = (asked.lhs_form, kernels) {
                let layout = ActivationLayout::of(kernels, [asked.m, asked.k])?;
                (matrices[0], strip) = (layout.strips(), Some(grain.m0));
                Route::Activations(layout)
            } else if asked.extras.experts != Experts::ONE {
                Route::Experts(Routing::new(asked, piece, &mut rooms))
            } else if let Some(sections) = sections {
                rooms.sums += Sections::bytes(piece);
                Route::Sections(sections)
            } else if problem.has_offsets() {
                Route::Offsets(Offsets::new(cpu, kernels, caches, problem, piece, &mut rooms))
            } else if pieces.size == pieces.whole
                && let Some((small, more)) = driver.small(caches, problem)
            {
                rooms = rooms.max(more);
                Route::Small(small)
            } else {
                Route::Plain
            };
        Ok(Self {
            cpu,
            extent: Extent::of(asked),
            elements: [asked.ty.lhs(), asked.ty.rhs(), asked.result()],
            accumulate: asked.accumulate,
            is_signed: asked.extras.signed,
            matrices,
            k: problem.k,
            strip: strip.map(|rows| rows as u16),
            panel: problem.rhs.tile().map(|tile| tile.map(|side| side as u16)),
            transposed,
            spans: asked.spans()?,
            axes,
            pieces,
            driver,
            is_bare: matches!(route, Route::Small(small) if small.is_bare())
                && axes.iter().all(|it| it.count == 1),
            route,
            rooms,
        })
    }

    /// How many tasks there are: at least one. They may run in any order, or all at once.
    #[inline]
    pub fn tasks(&self) -> usize {
        self.pieces.tasks
    }

    /// The element of the result.
    pub fn result(&self) -> Element {
        self.extent.result
    }

    /// The summary in a packed RHS as it is [stored](crate::PackedLayout::stored_bytes), if it has one.
    #[inline]
    pub fn summary_in(&self, stored: Memory) -> Option<Memory> {
        let (has_one, tiles) =
            (self.elements[0] == Element::U8 && self.panel.is_some(), self.spans[1]);
        has_one.then(|| Memory {
            data: stored.data.wrapping_add(tiles),
            bytes: stored.bytes.saturating_sub(tiles),
        })
    }

    /// The workspace that a task needs while it runs. It need not be aligned or initialized.
    #[inline]
    pub fn workspace_bytes(&self) -> usize {
        self.rooms.lhs + self.rooms.rhs + self.rooms.sums + 3 * LINE
    }

    /// Cuts a workspace into rooms that each start a cache line.
    #[inline]
    pub fn rooms(&self, workspace: Memory) -> Result<Rooms<Memory>, Error> {
        let mut rest = workspace.holding("workspace", self.workspace_bytes(), Element::S8)?;
        let mut take = |bytes| {
            let data = rest.map_addr(|address| address.next_multiple_of(LINE));
            rest = data.wrapping_add(bytes);
            Memory { data, bytes }
        };
        Ok(Rooms {
            lhs: take(self.rooms.lhs),
            rhs: take(self.rooms.rhs),
            sums: take(self.rooms.sums),
        })
    }
}
