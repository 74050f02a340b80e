//! The compiler as a library: on a given target, and on someone else's module.

use tilewright_compiler::{Lowering, Module};
use tilewright_spec::Target;

const FOREIGN: &str = include_str!("foreign.mlir");

fn arm() -> Target {
    Target::parse("aarch64-linux-gnu", "+dotprod,+i8mm").unwrap()
}

#[test]
fn only_the_matmuls_of_a_foreign_module_are_lowered() {
    assert!(Module::parse("foreign.mlir", FOREIGN).is_err());
    for (how, call) in [
        (Lowering::Planned, "tilewright.matmul s8s8s32"),
        (Lowering::Microkernels, "iree_uk_mmt4d"),
    ] {
        let mut module = Module::parse_with_unknown_ops("foreign.mlir", FOREIGN).unwrap();
        module.lower_matmuls(arm(), how).unwrap();
        let text = module.to_string();
        assert!(!text.contains("linalg.matmul") && text.matches(call).count() == 2, "{text}");
        for kept in [
            "\"scf.for\"",
            "\"linalg.softmax\"",
            "\"func.func\"() ({})",
            "\"tensor.dim\"",
            "dense<1.5> : vector<4xf8E5M2>",
            "memref<?xcomplex<f32>>",
        ] {
            assert!(text.contains(kept), "{kept} is not in {text}");
        }
        assert_eq!(Module::parse_with_unknown_ops("again", &text).unwrap().to_string(), text);
    }
}

#[test]
fn passes_run_for_the_target_that_they_are_given() {
    let passes =
        ["--iree-global-opt-set-encoding=pad-factor=16", "--iree-codegen-cpu-materialize-encoding"];
    let tiles = |target| {
        let mut module = Module::parse_with_unknown_ops("foreign.mlir", FOREIGN).unwrap();
        module.run_passes_for(target, &passes).unwrap();
        module.to_string()
    };
    assert!(tiles(arm()).contains("inner_tiles = [8, 8]"));
    assert!(tiles(Target::parse("x86_64", "+avx2").unwrap()).contains("inner_tiles = [8, 2]"));
}

#[test]
fn each_layer_uses_only_those_below_it() {
    let layers = [
        "error",
        "data",
        "ir",
        "syntax",
        "dialects",
        "compat",
        "analysis",
        "passes",
        "reference",
        "program",
        "backend",
    ];
    for (height, layer) in layers.iter().enumerate().skip(1) {
        let mut pending = vec![std::path::Path::new("src").join(layer)];
        while let Some(path) = pending.pop() {
            pending.extend(path.read_dir().into_iter().flatten().map(|it| it.unwrap().path()));
            let text = std::fs::read_to_string(&path).unwrap_or_default();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            for used in code.flat_map(|line| line.split("crate::").skip(1)) {
                assert!(
                    layers[..=height].iter().any(|it| used.starts_with(it)),
                    "{path:?}: {used}"
                );
            }
        }
    }
}
