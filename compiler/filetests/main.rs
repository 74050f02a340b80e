//! Runs each `.mlir` file here and compares the outcome with the `.out` file beside it.
//! `BLESS=1` rewrites those instead.
//!
//! In `passes/`, each `// RUN:` line holds the flags of one stage, which starts from the text that
//! the stage before it printed. After every stage each function of tensors must give the interpreter's results
//! for the file as written. In `errors/`, each part between lines of `// -----` must be refused.
//! In `values/`, the outcome is what each function returns.

mod contractions;

use std::{env, fs, path::Path};

use libtest_mimic::{Arguments, Failed, Trial};
use tilewright_compiler::{ElementType, Module, Scalar, Tensor, TensorType};

/// What every dynamic dimension is, in turn: nothing, part of a tile, and more than a tile.
const DYNAMIC_SIZES: [usize; 3] = [0, 3, 18];

type Check = fn(&str, &str) -> Result<String, Failed>;

fn main() -> std::io::Result<()> {
    let mut trials = vec![Trial::test("random contractions", contractions::keep_their_results)];
    for (folder, check) in [("passes", passes as Check), ("errors", errors), ("values", values)] {
        for entry in
            fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("filetests").join(folder))?
        {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "mlir") {
                let name = format!("{folder}/{}", path.file_name().unwrap().display());
                trials.push(Trial::test(name.clone(), move || compare(&name, &path, check)));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn compare(name: &str, path: &Path, check: Check) -> Result<(), Failed> {
    let actual = check(name, &fs::read_to_string(path)?)?;
    let path = path.with_extension("out");
    if env::var_os("BLESS").is_some() {
        return Ok(fs::write(path, actual)?);
    }
    match fs::read_to_string(&path)?.lines().eq(actual.lines()) {
        true => Ok(()),
        false => {
            Err(format!("{} differs from this; BLESS=1 accepts it:\n{actual}", path.display())
                .into())
        }
    }
}

fn stages(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let lines = text.lines().filter_map(|line| line.strip_prefix("// RUN:"));
    lines.map(|flags| flags.split_whitespace().collect())
}

fn passes(name: &str, text: &str) -> Result<String, Failed> {
    let mut module = Module::parse(name, text)?;
    let expected = interpret_all(&module)?;
    let mut outcome = String::new();
    for flags in stages(text) {
        module.run_passes(&flags)?;
        let printed = module.to_string();
        module = Module::parse("printed", &printed)?;
        assert_eq!(module.to_string(), printed, "the printed text must read back as it is");
        assert_eq!(interpret_all(&module)?, expected, "{flags:?} changed a result");
        outcome += &format!("{}\n{printed}\n", [&["// RUN:"], &flags[..]].concat().join(" "));
    }
    Ok(outcome.trim_end().to_owned() + "\n")
}

fn errors(name: &str, text: &str) -> Result<String, Failed> {
    let mut reports = Vec::new();
    for part in text.split("// -----") {
        let attempt = Module::parse(name, part.trim())
            .and_then(|mut module| stages(text).try_for_each(|flags| module.run_passes(&flags)));
        reports.push(format!("{}\n", attempt.err().ok_or(format!("accepted:{part}"))?));
    }
    Ok(reports.join("\n"))
}

fn values(name: &str, text: &str) -> Result<String, Failed> {
    let module = Module::parse(name, text)?;
    let printed = Module::parse("printed", module.to_string())?;
    let mut outcome = String::new();
    for name in module.function_names() {
        let results = module.interpret(Some(name), &[])?;
        assert_eq!(printed.interpret(Some(name), &[])?, results, "@{name} must read back as it is");
        outcome += &format!("@{name}\n");
        outcome.extend(results.iter().map(|result| format!("  {result:?}\n")));
    }
    Ok(outcome)
}

fn interpret_all(module: &Module) -> Result<Vec<Tensor>, Failed> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut results = Vec::new();
    // Only IREE's runtime can supply these values.
    if module.to_string().contains("hal.interface.binding") {
        return Ok(results);
    }

    for name in module.function_names() {
        // A function of scalars cannot be run.
        let Ok(types) = module.inputs(Some(name)) else { continue };
        for size in DYNAMIC_SIZES {
            let arguments: Vec<_> =
                types.iter().map(|ty| random_tensor(ty, size, &mut random)).collect();
            results.extend(module.interpret(Some(name), &arguments)?);
        }
    }
    Ok(results)
}

fn random_tensor(ty: &TensorType, dynamic_size: usize, random: &mut fastrand::Rng) -> Tensor {
    let shape: Vec<_> = ty.shape.iter().map(|size| size.unwrap_or(dynamic_size)).collect();
    let mut tensor = Tensor::zeros(ty.element, &shape).unwrap();
    for index in 0..tensor.len() {
        let value = match ty.element.is_float() {
            true => Scalar::from_f64(ElementType::F64, random.f64() * 4.0 - 2.0),
            false => Scalar::from_bits(ty.element, random.u64(..)),
        };
        tensor.set(index, value);
    }
    tensor
}
