//! Shows what each recipe and schedule writes, by one of its smaller kernels.

use std::collections::BTreeMap;
use tilewright_generator::{Kernel, kernels};
use tilewright_spec::quantization::Bits;

#[test]
fn each_recipe_writes_what_was_reviewed() {
    let mut shortest = BTreeMap::<String, String>::new();
    for kernel in kernels() {
        let source = kernel.source().expect("a kernel within its register budget");
        let recipe = match kernel {
            Kernel::Tile(row) if row.tile.m0 == 2 => format!("{:?}", row.recipe),
            Kernel::Prepared(_, recipe, _) => format!("prepared_{recipe:?}"),
            Kernel::Quantized(row) if row.tile.m0 == 2 && row.bits == Bits::Four => {
                format!("quantized_{:?}", row.recipe)
            }
            Kernel::Sweep(strip) if strip.tier.name == "avx2" => "sweep".into(),
            Kernel::Pack(pair) if pair.rows == 4 => "pack".into(),
            _ => continue,
        };
        let name = format!("{:?}_{recipe}", kernel.tier().isa).to_lowercase();
        if shortest.get(&name).is_none_or(|known| source.len() < known.len()) {
            shortest.insert(name, source);
        }
    }
    for (name, source) in shortest {
        insta::assert_snapshot!(name, source);
    }
}
