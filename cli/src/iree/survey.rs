//! Finds out, before the real compile, whether we have a kernel for each mmt4d that IREE would call.
//! The library would run any other with portable code, which is far slower than IREE's own.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    io::{BufRead, BufReader},
    process::Stdio,
};

use tilewright::compiler::mmt4d_type;
use tilewright_spec::catalog::{self, Family};
use tilewright_spec::{Arch, Isa, MatmulType, Rounding, Target, Tile};

use super::library::Library;
use crate::files::tell;

/// These stop IREE once it has chosen every tile, and leave out the constants.
const FLAGS: [&str; 6] = [
    "--compile-to=executable-configurations",
    "--iree-opt-const-eval=false",
    "--emit-mlir-bytecode=false",
    "--mlir-elide-elementsattrs-if-larger=8",
    "--mlir-elide-resource-strings-if-larger=8",
    "-o=-",
];

/// Whether `library` has a kernel for each type and tile of a compile with these arguments. If not, it
/// tells the user. If IREE fails there are none: the real compile will say why.
pub fn has_every_kernel(arguments: &[OsString], library: &Library, rounding: Rounding) -> bool {
    let mut command = super::compiler();
    command.args(super::with(arguments, &FLAGS)).stdin(Stdio::null()).stderr(Stdio::null());
    let Ok(mut compiler) = command.stdout(Stdio::piped()).spawn() else { return true };
    let lines = compiler.stdout.take().into_iter().flat_map(|ir| BufReader::new(ir).lines());
    let calls = calls(lines.map_while(Result::ok));
    _ = compiler.wait();

    let is_missing = |&(target, ty, tile): &Call| {
        let serves = |member: Family| {
            member.ty == ty
                && member.serves(target, tile, rounding)
                && !is_outclassed(member, target)
        };
        !(library.has_kernels_for(ty) && catalog::tiles().any(serves))
    };
    let name = |(_, ty, Tile { m0, n0, k0 }): Call| format!("{ty} in tiles of {m0}x{n0}x{k0}");
    let missing = BTreeSet::from_iter(calls.into_iter().filter(is_missing).map(name));
    if !missing.is_empty() {
        tell(format_args!(
            "warning: for this CPU, the library has no fast kernel for {}, so the module keeps \
             IREE's own code",
            Vec::from_iter(missing.iter().cloned()).join(" or ")
        ));
    }
    missing.is_empty()
}

/// Whether IREE's own code would have longer vectors of floats. It picks its tile by the feature `avx`
/// alone, but LLVM knows that `avx2` and others imply that.
fn is_outclassed(member: Family, target: Target) -> bool {
    let implies_avx = |name: &str| ["avx", "fma", "f16c"].iter().any(|it| name.starts_with(it));
    member.ty.lhs().is_float()
        && matches!(member.tier.isa, Isa::Sse | Isa::Avx128)
        && target.features.names(target.arch).any(implies_avx)
}

/// The CPU of the first executable target in `text`.
pub fn target(text: &str) -> Option<Target> {
    let field = |name| text.split_once(name)?.1.split('"').nth(1);
    let arch = Arch::of_triple(field("target_triple = ")?);
    Some(Target::of_llvm(arch, field("cpu_features = ").unwrap_or("")))
}

type Call = (Target, MatmulType, Tile);

/// The calls in IREE's executables. Each variant names its CPU before its ops.
fn calls(lines: impl Iterator<Item = String>) -> Vec<Call> {
    let (mut calls, mut target) = (Vec::new(), None);
    for line in lines {
        if line.trim_start().starts_with("hal.executable.variant") {
            target = self::target(&line);
        } else if let Some((target, (ty, tile))) = target.zip(mmt4d(&line)) {
            calls.push((target, ty, tile));
        }
    }
    calls
}

/// The type and the tile of a line's op, if it is an mmt4d that IREE's ABI can express.
fn mmt4d(line: &str) -> Option<(MatmulType, Tile)> {
    let (_, rest) = line.split_once("= linalg.mmt4d").or(line.split_once("= linalg.batch_mmt4d"))?;
    let mut types = rest.split_once("ins(")?.1.split("tensor<").skip(1).map(|ty| {
        let mut words = ty.split(['>', ',']).next()?.rsplit('x');
        Some((words.next()?, words.next()?.parse().ok()?, words.next()?.parse().ok()?))
    });
    let [(lhs, k0, m0), (rhs, _, n0), (out, ..)] = [types.next()??, types.next()??, types.next()??];
    // IREE widens unsigned nibbles with an op of their own, which it then folds into the call.
    let rhs = if [lhs, rhs] == ["i16", "i32"] { "ui4" } else { rhs };
    let ty = mmt4d_type([lhs.parse().ok()?, rhs.parse().ok()?, out.parse().ok()?])?;
    Some((ty, Tile::new(m0, n0, k0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mmt4d_is_found_with_its_variants_cpu() {
        let ir = r#"
          hal.executable.variant @v target(<"llvm-cpu", {cpu_features = "+avx,+cmov", target_triple = "x86_64-none"}>) {
            %1 = linalg.batch_mmt4d {c = #c<[1]>} ins(%a, %b : tensor<3x?x5x8x2xi8>, tensor<3x5x5x4x2xi8>) outs(%c : tensor<3x?x5x8x4xi32>)
            %2 = linalg.mmt4d ins(%a, %b : tensor<1x1x8x1xf32>, tensor<1x1x8x1xf16>) outs(%c : tensor<1x1x8x8xf32>)"#;
        let target = Target::of_llvm(Arch::X86_64, "avx");
        let expected = (target, MatmulType::S8S8S32, Tile::new(8, 4, 2));
        assert_eq!(calls(ir.lines().map(String::from)), [expected]);
    }
}
