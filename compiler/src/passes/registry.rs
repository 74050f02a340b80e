//! Every pass, with its name and its options.

use std::fmt::Write;

use tilewright_encoding::Tiles;

use self::Run::{OnBodies, OnFunction};
use super::{
    Site,
    backend::Backend,
    cleanup, dispatches, epilogues, flatten, fold, host_sizes, launch, materialize, plan_matmuls,
    set_encoding::{self, Padding},
    summary, tensor_to_spirv, ukernels,
};
use crate::{dialects::Linkage, error::Result, ir::Ir, module::Path};

pub(super) struct Pass {
    pub name: &'static str,
    summary: &'static str,
    pub settings: &'static [Setting],
    pub run: Run,
}

pub(super) enum Run {
    /// On the body of each function, and then on that of each dispatch in it.
    OnBodies(fn(&mut Ir, &Site) -> Result<()>),
    /// On each function as a whole.
    OnFunction(fn(&mut Ir, &Path) -> Result<()>),
}

/// The options of all passes, of which each reads its own.
#[derive(Clone, Copy)]
pub(super) struct Options {
    pub tiles: Tiles,
    pub pad_factor: u32,
    pub padding_ops: bool,
    pub skip_roundings: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { tiles: Tiles::Iree, pad_factor: 0, padding_ops: true, skip_roundings: true }
    }
}

/// How the command line sets one of the [`Options`].
pub(super) struct Setting {
    pub name: &'static str,
    /// What it takes and does.
    help: &'static str,
    /// Says whether the value is valid.
    pub set: fn(&mut Options, &str) -> bool,
}

const TILES: Setting = Setting {
    name: "tiles",
    help: "iree|tuned: IREE's tiles (the default) or our fastest",
    set: |options, value| {
        options.tiles = if value == "tuned" { Tiles::Tuned } else { Tiles::Iree };
        ["iree", "tuned"].contains(&value)
    },
};

const PAD_FACTOR: Setting = Setting {
    name: "pad-factor",
    help: "N: record N as `round_dims_to`, in place of padding ops",
    set: |options, value| value.parse().map(|factor| options.pad_factor = factor).is_ok(),
};

const PADDING_OPS: Setting = Setting {
    name: "padding-ops",
    help: "true|false: whether to pad with ops when there is no pad-factor",
    set: |options, value| value.parse().map(|pads| options.padding_ops = pads).is_ok(),
};

const SKIP_ROUNDINGS: Setting = Setting {
    name: "skip-intermediate-roundings",
    help: "true|false: sum 16-bit results in f32 (the default)",
    set: |options, value| value.parse().map(|skips| options.skip_roundings = skips).is_ok(),
};

pub(super) static PASSES: &[Pass] = &[
    Pass {
        name: "tilewright-flatten-contractions",
        summary: "Reshape each contraction into a matmul or a batch of them",
        settings: &[],
        run: OnBodies(|ir, at| flatten::run(ir, at.body)),
    },
    Pass {
        name: "iree-global-opt-set-encoding",
        summary: "Put encodings on the operands of contractions",
        settings: &[PAD_FACTOR, PADDING_OPS],
        run: OnBodies(|ir, at| {
            let padding = match at.options.pad_factor {
                0 if at.options.padding_ops => Padding::Ops,
                0 => Padding::Implied(None),
                factor => Padding::Implied(Some(factor as usize)),
            };
            set_encoding::run(ir, at.body, padding)
        }),
    },
    Pass {
        name: "iree-codegen-cpu-materialize-upper-bound-tile-size",
        summary: "Replace upper_bound_tile_size with the target's tile sizes",
        settings: &[TILES],
        run: OnBodies(|ir, at| {
            materialize::upper_bounds(ir, at.body, &at.backend(ir)?, at.options.tiles)
        }),
    },
    Pass {
        name: "iree-codegen-cpu-materialize-encoding",
        summary: "Turn encodings into pack, mmt4d and unpack for the target",
        settings: &[TILES],
        run: OnBodies(|ir, at| materialize::run(ir, at.body, &at.backend(ir)?, at.options.tiles)),
    },
    Pass {
        name: "iree-codegen-materialize-encoding-into-nop",
        summary: "Drop encodings",
        settings: &[],
        run: OnBodies(|ir, at| materialize::wholly(ir, at.body, &Backend::unknown(), Tiles::Iree)),
    },
    Pass {
        name: "iree-global-opt-materialize-homogeneous-encodings",
        summary: "Materialize encodings if the devices share one CPU target, and else drop them",
        settings: &[TILES],
        run: OnBodies(|ir, at| match Backend::of_devices(ir, at.path) {
            // Its tiles may be known only inside a dispatch.
            Backend { linkage: Linkage::Vmvx, .. } => Ok(()),
            backend => materialize::wholly(ir, at.body, &backend, at.options.tiles),
        }),
    },
    Pass {
        name: "iree-stream-encode-host-tensors",
        summary: "Compute the sizes of tensors' buffers",
        settings: &[],
        run: OnBodies(|ir, at| host_sizes::run(ir, at.body)),
    },
    Pass {
        name: "iree-codegen-cpu-lower-to-ukernels",
        summary: "Turn pack, mmt4d, unpack and the tile query into microkernel calls",
        settings: &[SKIP_ROUNDINGS],
        run: OnBodies(|ir, at| {
            ukernels::run(ir, at.body, &at.backend(ir)?, !at.options.skip_roundings)
        }),
    },
    Pass {
        name: "iree-flow-form-dispatch-regions",
        summary: "Group ops into dispatch regions",
        settings: &[],
        run: OnFunction(dispatches::form_regions),
    },
    Pass {
        name: "iree-flow-annotate-dispatches",
        summary: "Name each dispatch by what it does",
        settings: &[],
        run: OnFunction(summary::annotate),
    },
    Pass {
        name: "tilewright-annotate-launch",
        summary: "Write down each function's launch size and workgroups",
        settings: &[],
        run: OnFunction(launch::annotate),
    },
    Pass {
        name: "convert-tensor-to-spirv",
        summary: "Turn look-ups in constant tensors into SPIR-V ops",
        settings: &[],
        run: OnFunction(tensor_to_spirv::run),
    },
    Pass {
        name: "tilewright-plan-matmuls",
        summary: "Turn each encoded contraction into one call that packs, multiplies and unpacks",
        settings: &[],
        run: OnBodies(|ir, at| plan_matmuls::run(ir, at.body)),
    },
    Pass {
        name: "tilewright-fuse-epilogues",
        summary: "Move a scale, a bias and a clamp into such a call",
        settings: &[],
        run: OnBodies(|ir, at| epilogues::run(ir, at.body)),
    },
    Pass {
        name: "canonicalize",
        summary: "Simplify ops and remove unused ones",
        settings: &[],
        run: OnBodies(|ir, at| {
            launch::fold(ir, at.owner)?;
            fold::run(ir, at.body, fold::CANONICAL)
        }),
    },
    Pass {
        name: "cse",
        summary: "Merge identical ops",
        settings: &[],
        run: OnBodies(|ir, at| cleanup::merge_identical(ir, at.body)),
    },
];

/// One line for each pass and each of its options.
pub fn pass_help() -> String {
    let mut text = String::new();
    for Pass { name, summary, settings, .. } in PASSES {
        let _ = writeln!(text, "  --{name}\n      {summary}");
        for Setting { name, help, .. } in *settings {
            let _ = writeln!(text, "      {name}={help}");
        }
    }
    text
}
