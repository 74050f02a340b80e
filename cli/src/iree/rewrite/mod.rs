//! Goes through a module between two runs of IREE's compiler, and decides for each contraction whether
//! it calls our kernels.

mod axes;
mod convolution;
mod emit;
mod facts;
mod grouped;
mod linalg;
mod matmul;
mod text;

use std::{collections::BTreeMap, io, iter};

use tilewright_ffi::MatmulCpu;
use tilewright_matmul::{Caches, PackedLayout};
use tilewright_spec::catalog::Form;
use tilewright_spec::{Arch, Element, Features, MatmulType, Rounding, Target, Tier, choice};

use super::{library::Library, survey};
use emit::{Builder, Size};
use facts::Constants;
use linalg::Contraction;
use text::{Module, Op, Value};

/// These stop IREE once it has turned its input into linalg, and have it print that.
pub const FLAGS: [&str; 5] = [
    "--compile-to=preprocessing",
    "--emit-mlir-bytecode=false",
    "--mlir-print-op-generic",
    "--mlir-print-debuginfo",
    "-o=-",
];
/// The multiply-adds from which a contraction is worth a call, or a word.
const SIZEABLE: usize = 1 << 15;
/// Where any op of a function has this, IREE tiles only the contractions that have it.
const TILE: &str = "iree.opt.data_tiling";

/// Why a contraction keeps IREE's own code.
pub type Reason = &'static str;

enum Verdict {
    /// It is a call of ours, with this result.
    Called(Value),
    /// IREE is to pack its operands and call our mmt4d.
    Tiled,
}

pub struct Options<'a> {
    pub library: &'a Library,
    pub rounding: Rounding,
    /// Whether activations may be rounded to 8 bits.
    pub quantizes: bool,
}

/// What has become of one sizeable contraction.
pub struct Outcome {
    /// Where it comes from, and what it is.
    pub description: String,
    /// Whether it is in IREE's tiles, unless it keeps IREE's code.
    pub is_tiled: Result<bool, Reason>,
}

pub struct Rewritten<'a> {
    pub outcomes: Vec<Outcome>,
    /// Whether IREE is to tile some contractions.
    pub has_marks: bool,
    lines: Vec<&'a str>,
    /// What takes the place of the lines from each key to its number.
    edits: BTreeMap<usize, (usize, String)>,
}

struct Context<'a> {
    module: &'a Module<'a>,
    constants: Constants,
    target: Target,
    options: &'a Options<'a>,
}

/// The module that `text` is with our calls, if its code is for one CPU.
pub fn rewrite<'a>(text: &'a str, options: &Options) -> Option<Rewritten<'a>> {
    let module = Module::new(text);
    let globals = module.ops.iter().filter(|it| it.name == "util.global");
    let devices = globals
        .flat_map(|it| module.lines[it.lines.start].split("#hal.executable.target<").skip(1));
    let [device] = Vec::from_iter(devices).try_into().ok()?;
    let mut target = survey::target(device)?;
    if target.arch == Arch::Aarch64 {
        // Weights are packed now, when the length of SVE's vectors is not known.
        let neon = [Tier::FULLFP16, Tier::FP16FML, Tier::DOTPROD, Tier::I8MM, Tier::BF16];
        let kept = neon.iter().fold(Features::NONE, |all, it| all.with(it.features));
        target = Target::new(target.arch, target.features.within(kept));
    }
    let cx = Context { module: &module, constants: Constants::new(&module), target, options };

    let (mut builder, mut outcomes, mut edits, mut has_marks) =
        (Builder::default(), Vec::new(), BTreeMap::new(), false);

    for op in &module.ops {
        let Some(contraction) = Contraction::of(&module, op) else { continue };
        let description = format!("{}: {}", op.source(), describe(&contraction));
        if op.name.ends_with("mmt4d") {
            outcomes.push(Outcome { description, is_tiled: Ok(true) });
            continue;
        } else if contraction.likely(contraction.loops()) < SIZEABLE
            || cx.constants.has(&module, op.result)
        {
            continue;
        }
        builder.location = op.location().into();
        let is_tiled = cx.decide(&mut builder, op, &contraction).map(|verdict| {
            let Verdict::Called(Value { name, ty }) = verdict else {
                edits.insert(op.lines.end - 1, (op.lines.end, op.marked(TILE)));
                has_marks = true;
                return true;
            };
            let last = format!(
                "{} = tensor.cast {name} : {ty} to {}",
                op.result, contraction.result.value.ty
            );
            edits.insert(op.lines.start, (op.lines.end, std::mem::take(&mut builder.text) + &last));
            false
        });
        outcomes.push(Outcome { description, is_tiled });
    }
    edits.insert(0, (1, format!("{}\n{}", module.lines[0], builder.globals)));
    let end = module.ops.first()?.lines.end - 1;
    edits.insert(end, (end + 1, builder.executables() + &builder.initializers + module.lines[end]));
    Some(Rewritten { outcomes, has_marks, lines: module.lines, edits })
}

impl Rewritten<'_> {
    pub fn write(&self, out: &mut impl io::Write) -> io::Result<()> {
        let mut number = 0;
        while let Some(&line) = self.lines.get(number) {
            let (next, text) =
                self.edits.get(&number).map_or((number + 1, line), |it| (it.0, &it.1));
            writeln!(out, "{text}")?;
            number = next;
        }
        out.flush()
    }
}

fn describe(Contraction { factors: [lhs, rhs], .. }: &Contraction) -> String {
    let [lhs, rhs] =
        [lhs, rhs].map(|it| it.value.ty.to_string().replace("tensor<", "").replace('>', ""));
    format!("{lhs} by {rhs}")
}

impl Context<'_> {
    fn decide(
        &self,
        builder: &mut Builder,
        op: &Op,
        contraction: &Contraction,
    ) -> Result<Verdict, Reason> {
        let mut around = iter::successors(op.parent, |&it| self.module.ops[it].parent)
            .filter(|&it| it > 0)
            .map(|it| self.module.ops[it].name);
        if !around.all(|name| {
            name.starts_with("scf.") && name != "scf.forall" || name.starts_with("util.")
        }) {
            Err("the program puts it in a dispatch of its own")
        } else if contraction.is_convolution() {
            convolution::rewrite(self, builder, contraction)
        } else {
            matmul::rewrite(self, builder, contraction)
        }
    }

    fn is_constant(&self, value: &Value) -> bool {
        self.constants.has(self.module, &value.name)
    }

    /// Whether the target settles which kernels run. IREE's calls find out more about any other CPU.
    fn is_known(&self) -> bool {
        self.target.arch == Arch::Aarch64 || Tier::AVX2.runs_on(self.target)
    }

    /// Whether IREE's calls of mmt4d round a type in a way that a whole matmul does not.
    fn prefers_tiles(&self, ty: MatmulType) -> bool {
        let has_dot = choice::ranked(self.target, ty)
            .any(|(_, it)| it.has_tiles() && it.rounding == Rounding::Fast);
        !self.is_known()
            || ty.lhs() == Element::Bf16 && has_dot
            || ty.has_narrow_result() && self.options.rounding == Rounding::EachStep
    }

    fn has_kernels(&self, ty: MatmulType) -> bool {
        let is_tiled = || {
            choice::iree::tile(self.target, ty.elements().map(Some), None, |_| true).is_some()
                && ty.lhs() == ty.rhs()
        };
        let has_own = || choice::ranked(self.target, ty.of_kernels()).next().is_some();
        // Each of a library's features has the kernels for one kind of RHS.
        let plain = MatmulType::of([ty.rhs(), ty.rhs(), ty.sum()]).filter(|_| ty.lhs().is_float());
        self.options.library.has_kernels_for(plain.unwrap_or(ty))
            && if self.prefers_tiles(ty) { is_tiled() } else { has_own() }
    }

    fn has_quantized_kernels(&self) -> bool {
        let mut families = choice::ranked(self.target, MatmulType::S8S8S32);
        self.is_known()
            && self.options.library.has_quantized_kernels()
            && families.any(|(_, it)| matches!(it.form, Form::Quantized(_)))
    }

    /// The columns that the strips of f32 compute together.
    fn panel(&self) -> Option<usize> {
        let layout = PackedLayout::new(self.target, MatmulType::F32F32F32, 1, 1).ok();
        layout.filter(|_| self.is_known()).map(|it| it.tile()[0])
    }

    /// The words that describe the target to the library.
    fn cpu(&self, builder: &mut Builder) -> [Size; 2] {
        let cpu = MatmulCpu::describing(self.target.features, Caches::COMMON);
        [cpu.cpu_data[0], cpu.extra_features].map(|it| builder.index(it as usize))
    }
}
