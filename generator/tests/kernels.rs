//! What the generator writes, and what it refuses to.

use std::collections::BTreeMap;
use tilewright_generator::{Kernel, kernels};
use tilewright_spec::catalog::{self, Block, Family, Rhs, Variant};

/// Each recipe and schedule is shown by one of its smaller kernels.
#[test]
fn each_recipe_writes_what_was_reviewed() {
    let mut shortest = BTreeMap::<String, String>::new();
    for kernel in kernels() {
        let source = kernel.source().expect("a kernel within its register budget");
        let recipe = match kernel {
            Kernel::Tile(it) if it.tile.m0 == 2 => format!("{:?}", it.recipe),
            Kernel::Prepared(_, recipe, _) => format!("prepared_{recipe:?}"),
            Kernel::Quantized(it, ty) if it.tile.m0 == 2 && ty.name == "Q4_0" => {
                format!("quantized_{:?}", it.recipe)
            }
            Kernel::Quantized(it, ty) if it.tier.name == "avx2" && ty.name == "Q6_K" => {
                "q6_k".into()
            }
            Kernel::Strip(it, Variant::One) if it.tile.m0 == 2 => match it.rhs() {
                Rhs::Panels => format!("strip_{:?}", it.recipe),
                columns => format!("{columns:?}_{:?}", it.recipe),
            },
            Kernel::Strip(it, Variant::Sweep) if it.tier.name == "avx2" => "sweep".into(),
            Kernel::Unit(it) => format!("unit_{}", it.ty),
            Kernel::Pack(pair) if pair.rows == 4 => "pack".into(),
            _ => continue,
        };
        let vnni = if kernel.tier().has_vnni() { "_vnni" } else { "" };
        let double =
            if kernel.member().is_some_and(|it| it.ty.sum().bits() == 64) { "_f64" } else { "" };
        let name = format!("{:?}_{recipe}{vnni}{double}", kernel.tier().isa).to_lowercase();
        if shortest.get(&name).is_none_or(|known| source.len() < known.len()) {
            shortest.insert(name, source);
        }
    }
    for (name, source) in shortest {
        insta::assert_snapshot!(name, source);
    }
}

#[test]
fn a_block_over_the_register_budget_is_refused() {
    let member =
        catalog::tiles().find(|it| it.to_string() == "mmt4d_f32f32f32_8x8x1_avx2").unwrap();
    let error = Kernel::Span(Family { block: Block { rows: 4, panels: 4 }, ..member })
        .source()
        .unwrap_err();
    let expected = "mmt4d_f32f32f32_8x8x1_avx2_block4x4 needs more Vector registers than there are";
    assert_eq!(error.to_string(), expected);
}
