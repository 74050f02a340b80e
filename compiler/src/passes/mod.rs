//! The passes, under IREE's names. Most work on one body at a time: a function's or a dispatch's.

mod backend;
mod cleanup;
pub(crate) mod dispatches;
mod epilogues;
mod flags;
mod flatten;
mod fold;
mod host_sizes;
pub(crate) mod launch;
mod lower;
mod materialize;
mod plan_matmuls;
mod remarks;
mod set_encoding;
pub(crate) mod summary;
mod tensor_to_spirv;
mod tiles;
mod ukernels;

use std::fmt::Write;

pub use lower::Lowering;
pub(crate) use lower::lower;
use tilewright_spec::Target;

use self::{backend::Backend, flags::Options, set_encoding::Padding, tiles::Policy};
use crate::{
    Module,
    dialects::{Linkage, OpKind},
    error::{Error, Result},
    ir::{BlockId, Ir},
    module::Path,
};

/// A pass with its options.
#[derive(Clone, Copy, Debug)]
enum Pass {
    Flatten,
    PlanMatmuls,
    FuseEpilogues,
    SetEncoding(Padding),
    MaterializeUpperBounds(Policy),
    Materialize(Policy),
    MaterializeIntoNop,
    MaterializeHomogeneous(Policy),
    EncodeHostTensors,
    LowerToUkernels {
        round_each_step: bool,
    },
    Canonicalize,
    Cse,
    /// One that takes a function as a whole.
    OnFunction(fn(&mut Ir, &Path) -> Result<()>),
}

/// How the command line asks for a pass.
struct Registration {
    name: &'static str,
    summary: &'static str,
    /// Each option's name, and what it takes and does.
    options: &'static [(&'static str, &'static str)],
    build: fn(&Options) -> Result<Pass>,
}

const TILES: (&str, &str) = ("tiles", "iree|tuned: IREE's tiles (the default) or our fastest");

const REGISTRY: &[Registration] = &[
    Registration {
        name: "tilewright-flatten-contractions",
        summary: "Reshape each contraction into a matmul or a batch of them",
        options: &[],
        build: |_| Ok(Pass::Flatten),
    },
    Registration {
        name: "iree-global-opt-set-encoding",
        summary: "Put encodings on the operands of contractions",
        options: &[
            ("pad-factor", "N: record N as `round_dims_to`, in place of padding ops"),
            ("padding-ops", "true|false: whether to pad with ops when there is no pad-factor"),
        ],
        build: |options| {
            Ok(Pass::SetEncoding(match options.get::<u32>("pad-factor")?.unwrap_or(0) {
                0 if options.get("padding-ops")?.unwrap_or(true) => Padding::Ops,
                0 => Padding::Implied(None),
                factor => Padding::Implied(Some(factor as usize)),
            }))
        },
    },
    Registration {
        name: "iree-codegen-cpu-materialize-upper-bound-tile-size",
        summary: "Replace upper_bound_tile_size with the target's tile sizes",
        options: &[TILES],
        build: |options| {
            Ok(Pass::MaterializeUpperBounds(options.get("tiles")?.unwrap_or_default()))
        },
    },
    Registration {
        name: "iree-codegen-cpu-materialize-encoding",
        summary: "Turn encodings into pack, mmt4d and unpack for the target",
        options: &[TILES],
        build: |options| Ok(Pass::Materialize(options.get("tiles")?.unwrap_or_default())),
    },
    Registration {
        name: "iree-codegen-materialize-encoding-into-nop",
        summary: "Drop encodings",
        options: &[],
        build: |_| Ok(Pass::MaterializeIntoNop),
    },
    Registration {
        name: "iree-global-opt-materialize-homogeneous-encodings",
        summary: "Materialize encodings if the devices share one CPU target, and else drop them",
        options: &[TILES],
        build: |options| {
            Ok(Pass::MaterializeHomogeneous(options.get("tiles")?.unwrap_or_default()))
        },
    },
    Registration {
        name: "iree-stream-encode-host-tensors",
        summary: "Compute the sizes of tensors' buffers",
        options: &[],
        build: |_| Ok(Pass::EncodeHostTensors),
    },
    Registration {
        name: "iree-codegen-cpu-lower-to-ukernels",
        summary: "Turn pack, mmt4d, unpack and the tile query into microkernel calls",
        options: &[(
            "skip-intermediate-roundings",
            "true|false: sum 16-bit results in f32 (the default)",
        )],
        build: |options| {
            let round_each_step = !options.get("skip-intermediate-roundings")?.unwrap_or(true);
            Ok(Pass::LowerToUkernels { round_each_step })
        },
    },
    Registration {
        name: "iree-flow-form-dispatch-regions",
        summary: "Group ops into dispatch regions",
        options: &[],
        build: |_| Ok(Pass::OnFunction(dispatches::form_regions)),
    },
    Registration {
        name: "iree-flow-annotate-dispatches",
        summary: "Name each dispatch by what it does",
        options: &[],
        build: |_| Ok(Pass::OnFunction(summary::annotate)),
    },
    Registration {
        name: "tilewright-annotate-launch",
        summary: "Write down each function's launch size and workgroups",
        options: &[],
        build: |_| Ok(Pass::OnFunction(launch::annotate)),
    },
    Registration {
        name: "convert-tensor-to-spirv",
        summary: "Turn look-ups in constant tensors into SPIR-V ops",
        options: &[],
        build: |_| Ok(Pass::OnFunction(tensor_to_spirv::run)),
    },
    Registration {
        name: "tilewright-plan-matmuls",
        summary: "Turn each encoded contraction into one call that packs, multiplies and unpacks",
        options: &[],
        build: |_| Ok(Pass::PlanMatmuls),
    },
    Registration {
        name: "tilewright-fuse-epilogues",
        summary: "Move a scale, a bias and a clamp into such a call",
        options: &[],
        build: |_| Ok(Pass::FuseEpilogues),
    },
    Registration {
        name: "canonicalize",
        summary: "Simplify ops and remove unused ones",
        options: &[],
        build: |_| Ok(Pass::Canonicalize),
    },
    Registration {
        name: "cse",
        summary: "Merge identical ops",
        options: &[],
        build: |_| Ok(Pass::Cse),
    },
];

/// One line for each pass and each of its options.
pub fn pass_help() -> String {
    let mut help = String::new();
    for Registration { name, summary, options, .. } in REGISTRY {
        let _ = writeln!(help, "  --{name}\n      {summary}");
        for (option, meaning) in *options {
            let _ = writeln!(help, "      {option}={meaning}");
        }
    }
    help
}

impl Pass {
    fn run(
        self,
        ir: &mut Ir,
        body: BlockId,
        backend: impl FnOnce(&Ir) -> Result<Backend>,
    ) -> Result<()> {
        match self {
            Self::PlanMatmuls => plan_matmuls::run(ir, body),
            Self::FuseEpilogues => epilogues::run(ir, body),
            Self::Flatten => flatten::run(ir, body),
            Self::MaterializeIntoNop => {
                materialize::wholly(ir, body, &Backend::unknown(), Policy::Iree)
            }
            Self::MaterializeHomogeneous(policy) => match backend(ir)? {
                // Its tiles may be known only inside a dispatch.
                Backend { linkage: Linkage::Vmvx, .. } => Ok(()),
                backend => materialize::wholly(ir, body, &backend, policy),
            },
            Self::EncodeHostTensors => host_sizes::run(ir, body),
            Self::SetEncoding(padding) => set_encoding::run(ir, body, padding),
            Self::MaterializeUpperBounds(policy) => {
                materialize::upper_bounds(ir, body, &backend(ir)?, policy)
            }
            Self::Materialize(policy) => materialize::run(ir, body, &backend(ir)?, policy),
            Self::LowerToUkernels { round_each_step } => {
                ukernels::run(ir, body, &backend(ir)?, round_each_step)
            }
            Self::Canonicalize => fold::run(ir, body, fold::CANONICAL),
            Self::Cse => cleanup::merge_identical(ir, body),
            Self::OnFunction(_) => unreachable!("such a pass is given no body"),
        }
    }

    /// Runs on the function at `path`, and then on the dispatches in it. A `target`
    /// overrides any that is declared.
    fn run_on_function(self, ir: &mut Ir, path: &Path, target: Option<Target>) -> Result<()> {
        if let Self::OnFunction(run) = self {
            return run(ir, path);
        }
        let mut pending = vec![path[path.len() - 1]];
        while let Some(owner) = pending.pop() {
            let body = ir[owner].regions[0];
            if let Self::Canonicalize = self {
                launch::fold(ir, owner)?;
            }
            self.run(ir, body, |ir| match self {
                _ if let Some(target) = target => Ok(Backend::with_all_ukernels(target)),
                Self::MaterializeHomogeneous(_) => Ok(Backend::of_devices(ir, path)),
                _ => Backend::declared(ir, path),
            })?;
            pending.extend(ir[body].ops.iter().filter(|&&id| ir[id].kind == OpKind::Workgroups));
        }
        Ok(())
    }
}

/// A sequence of passes.
#[derive(Default)]
pub(crate) struct Pipeline {
    /// Each pass, with the only kind of function that it runs on if it has one.
    passes: Vec<(Pass, Option<OpKind>)>,
}

impl Pipeline {
    /// Runs the passes on every function, verifying after each.
    pub fn run(&self, mut module: Module) -> Result<Module> {
        for &(pass, anchor) in &self.passes {
            for path in module.paths() {
                if anchor.is_none_or(|kind| path.iter().any(|&id| module.ir[id].kind == kind)) {
                    let outcome = pass.run_on_function(&mut module.ir, &path, None);
                    outcome.map_err(|error: Error| error.within(&module.source))?;
                }
            }
            module.verify()?;
        }
        Ok(module)
    }
}
