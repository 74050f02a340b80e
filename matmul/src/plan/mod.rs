//! How a problem is computed: by which driver, and in which pieces.

mod caches;
mod choice;
mod pieces;
mod tasks;

pub use caches::Caches;
pub use choice::Choice;
pub use tasks::{Operands, Tasks};

use crate::drivers::{Dims, Driver, Sections, Small};
use crate::problem::Matrix;
use crate::select::Kernels;
use crate::{ActivationLayout, Error, LhsForm, Memory, Problem, Rooms};
use pieces::Pieces;
use tilewright_spec::{Element, MatmulType};
use tilewright_ukernels::{Cpu, cache::LINE};

/// How to compute one [`Problem`]. It holds no data, and can be used from many threads at once.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    cpu: Cpu,
    ty: MatmulType,
    /// Those of the type, which a small product would notice looking up.
    elements: [Element; 3],
    accumulate: bool,
    /// What is computed, which may be the transpose of what was asked.
    matrices: [Matrix; 3],
    k: usize,
    /// The rows in a strip of the LHS and the columns in a panel of the RHS, if they are packed.
    strip: Option<usize>,
    panel: Option<usize>,
    transposed: bool,
    /// The bytes that the user's LHS, RHS and result span.
    spans: [usize; 3],
    /// The user's columns, even if the result is empty.
    columns: usize,
    pieces: Pieces,
    driver: Driver,
    route: Route,
    rooms: Rooms<usize>,
}

/// What lies between the tasks and the driver.
#[derive(Clone, Copy, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is no heap")]
enum Route {
    Plain,
    Small(Small),
    Sections(Sections),
    Activations(ActivationLayout),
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
        let longest = sections.map_or(usize::MAX, |_| Sections::SIDE);
        let (mut grain, mut strip) = (kernels.grain(), problem.lhs_panel());
        grain.m0 *= strip.unwrap_or(1);
        let pieces = Pieces::new(problem, grain, threads, longest);
        let inner = sections.map_or(*problem, |sections| sections.inner(problem));
        let piece = Dims { m: pieces.size[0], n: pieces.size[1], k: inner.k };
        let (driver, mut rooms) = Driver::new(kernels, caches, &inner, piece);
        let mut matrices = problem.matrices();
        let route =
            if let (LhsForm::Quantized, Kernels::Quantized(kernels)) = (asked.lhs_form, kernels) {
                let layout = ActivationLayout::of(kernels, [asked.m, asked.k])?;
                (matrices[0], strip) = (layout.strips(), Some(grain.m0));
                Route::Activations(layout)
            } else if let Some(sections) = sections {
                rooms.sums += Sections::bytes(piece);
                Route::Sections(sections)
            } else if pieces.size == pieces.whole
                && let Some((small, more)) = driver.small(caches, problem)
            {
                (rooms.lhs, rooms.sums) = (rooms.lhs.max(more.lhs), rooms.sums.max(more.sums));
                Route::Small(small)
            } else {
                Route::Plain
            };
        Ok(Self {
            cpu,
            ty: asked.ty,
            elements: asked.ty.elements(),
            accumulate: asked.accumulate,
            matrices,
            k: problem.k,
            strip,
            panel: problem.rhs.tile().map(|[n0, _]| n0),
            transposed,
            spans: asked.spans()?,
            columns: asked.n,
            pieces,
            driver,
            route,
            rooms,
        })
    }

    /// How many tasks there are: at least one. They may run in any order, or all at once.
    #[inline]
    pub fn tasks(&self) -> usize {
        self.pieces.tasks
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
