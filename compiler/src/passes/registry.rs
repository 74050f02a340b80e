//! Every pass, with its name and its options.

use std::fmt::Write;

use tilewright_encoding::Tiles;

use self::Run::{OnBodies, OnFunction};
use super::materialize;
use super::set_encoding::{self, Padding};
use super::{Backend, Site, cleanup, dispatches, epilogues, flatten, fold, host_sizes};
use super::{plan_matmuls, tensor_to_spirv, ukernels};
use crate::dialects::{Linkage, Path};
use crate::error::Result;
use crate::ir::Ir;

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

macro_rules! passes {
    ($($name:literal $settings:tt $summary:literal => $run:expr;)*) => {
        pub(super) static PASSES: &[Pass] = &[$(Pass { name: $name, summary: $summary, settings: &$settings, run: $run }),*];
    };
}

passes! {
    "tilewright-flatten-contractions" [] "Reshape each contraction into a matmul or a batch of them"
        => OnBodies(|ir, at| flatten::run(ir, at.body));
    "iree-global-opt-set-encoding" [PAD_FACTOR, PADDING_OPS] "Put encodings on the operands of contractions"
        => OnBodies(|ir, at| set_encoding::run(ir, at.body, padding(at.options)));
    "iree-codegen-cpu-materialize-upper-bound-tile-size" [TILES]
        "Replace upper_bound_tile_size with the target's tile sizes"
        => OnBodies(|ir, at| materialize::upper_bounds(ir, at.body, &at.backend(ir)?, at.options.tiles));
    "iree-codegen-cpu-materialize-encoding" [TILES] "Turn encodings into pack, mmt4d and unpack for the target"
        => OnBodies(|ir, at| materialize::run(ir, at.body, &at.backend(ir)?, at.options.tiles));
    "iree-codegen-materialize-encoding-into-nop" [] "Drop encodings"
        => OnBodies(|ir, at| materialize::wholly(ir, at.body, &Backend::unknown(), Tiles::Iree));
    "iree-global-opt-materialize-homogeneous-encodings" [TILES]
        "Materialize encodings if the devices share one CPU target, and else drop them"
        => OnBodies(materialize_for_devices);
    "iree-stream-encode-host-tensors" [] "Compute the sizes of tensors' buffers"
        => OnBodies(|ir, at| host_sizes::run(ir, at.body));
    "iree-codegen-cpu-lower-to-ukernels" [SKIP_ROUNDINGS]
        "Turn pack, mmt4d, unpack and the tile query into microkernel calls"
        => OnBodies(|ir, at| ukernels::run(ir, at.body, &at.backend(ir)?, !at.options.skip_roundings));
    "iree-flow-form-dispatch-regions" [] "Group ops into dispatch regions" => OnFunction(dispatches::form_regions);
    "iree-flow-annotate-dispatches" [] "Name each dispatch by what it does" => OnFunction(dispatches::annotate);
    "tilewright-annotate-launch" [] "Write down each function's launch size and workgroups"
        => OnFunction(dispatches::annotate_launch);
    "convert-tensor-to-spirv" [] "Turn look-ups in constant tensors into SPIR-V ops"
        => OnFunction(tensor_to_spirv::run);
    "tilewright-plan-matmuls" [] "Turn each encoded contraction into one call that packs, multiplies and unpacks"
        => OnBodies(|ir, at| plan_matmuls::run(ir, at.body));
    "tilewright-fuse-epilogues" [] "Move a scale, a bias and a clamp into such a call"
        => OnBodies(|ir, at| epilogues::run(ir, at.body));
    "canonicalize" [] "Simplify ops and remove unused ones"
        => OnBodies(|ir, at| fold::canonicalize(ir, at.owner, at.body));
    "cse" [] "Merge identical ops" => OnBodies(|ir, at| cleanup::merge_identical(ir, at.body));
}

fn padding(options: Options) -> Padding {
    let factor = Some(options.pad_factor as usize).filter(|&factor| factor > 0);
    if factor.is_none() && options.padding_ops { Padding::Ops } else { Padding::Implied(factor) }
}

fn materialize_for_devices(ir: &mut Ir, at: &Site) -> Result<()> {
    match at.target.map_or_else(|| Backend::of_devices(ir, at.path), Backend::with_all_ukernels) {
        // Its tiles may be known only inside a dispatch.
        Backend { linkage: Linkage::Vmvx, .. } => Ok(()),
        backend => materialize::wholly(ir, at.body, &backend, at.options.tiles),
    }
}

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
