//! Random contractions go through every pass, for random targets, and must keep their results.

use fastrand::Rng;
use libtest_mimic::Failed;
use tilewright_compiler::{Module, TensorType};

use crate::random_tensor;

const CASES: usize = 200;

/// The element types. A `u` stands for an `arith.extui`.
const TYPES: [[&str; 3]; 9] = [
    ["f32", "f32", "f32"],
    ["f16", "f16", "f16"],
    ["bf16", "bf16", "f32"],
    ["f32", "f16", "f32"],
    ["i8", "i8", "i32"],
    ["i8", "i4", "i32"],
    ["i16", "ui4", "i32"],
    ["ui8", "i8", "i32"],
    ["ui8", "f32", "f32"],
];

/// A backend, a triple and features.
const TARGETS: [[&str; 3]; 7] = [
    ["llvm-cpu", "x86_64", "+avx,+avx2,+fma,+f16c"],
    ["llvm-cpu", "x86_64", "+avx512f,+avx512bw,+avx512vnni,+avx512bf16"],
    ["llvm-cpu", "aarch64", "+dotprod,+i8mm"],
    ["llvm-cpu", "aarch64", "+sve"],
    ["llvm-cpu", "riscv32", ""],
    ["llvm-cpu", "riscv64", "+v,+zvfh"],
    ["vmvx", "", ""],
];

/// The loops of the LHS, the RHS and the result.
const LOOPS: [&str; 10] = [
    "mk nk mn",
    "mk nk mn",
    "mk nk mn",
    "bmk bnk bmn",
    "mk k m",
    "k nk n",
    "bk bnk bn",
    "k k ",
    "amk nk amn",
    "abmkl abnokl abmno",
];

pub fn keep_their_results() -> Result<(), Failed> {
    let mut random = Rng::with_seed(5);
    let mut tiled = 0;
    for _ in 0..CASES {
        let text = contraction(&mut random);
        let mut module = Module::parse("random.mlir", &text)?;
        let (types, size) = (module.inputs(None)?, random.usize(..6));
        let tensor = |ty: &TensorType| random_tensor(ty, size, &mut random);
        let arguments: Vec<_> = types.iter().map(tensor).collect();
        let expected = module.interpret(None, &arguments)?;
        let flags = flags(&mut random);
        for flag in &flags {
            let failed =
                |why: &dyn std::fmt::Display| format!("{flag} of {flags:?}: {why}\n{text}");
            module.run_passes(&[flag]).map_err(|error| failed(&error))?;
            if module.interpret(None, &arguments).map_err(|error| failed(&error))? != expected {
                return Err(failed(&"changed the result").into());
            }
        }
        tiled += usize::from(module.to_string().contains("mmt4d"));
    }
    assert!(tiled > CASES / 2, "only {tiled} were tiled");
    Ok(())
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn flags(random: &mut Rng) -> Vec<String> {
    let padding = pick(random, &["", "=pad-factor=16", "=pad-factor=6", "=padding-ops=false"]);
    let tiles = pick(random, &["iree", "tuned"]);
    let flags = [
        (random.u8(..4) > 0).then(|| "--tilewright-flatten-contractions".into()),
        Some(format!("--iree-global-opt-set-encoding{padding}")),
        random
            .bool()
            .then(|| format!("--iree-codegen-cpu-materialize-upper-bound-tile-size=tiles={tiles}")),
        Some(format!("--iree-codegen-cpu-materialize-encoding=tiles={tiles}")),
        Some(
            "--pass-pipeline=builtin.module(canonicalize,cse,iree-codegen-cpu-lower-to-ukernels)"
                .into(),
        ),
    ];
    flags.into_iter().flatten().collect()
}

fn contraction(random: &mut Rng) -> String {
    let (types, [backend, triple, features]) = (pick(random, &TYPES), pick(random, &TARGETS));
    let mut operands: Vec<Vec<char>> =
        pick(random, &LOOPS).split(' ').map(|loops| loops.chars().collect()).collect();
    operands.iter_mut().for_each(|loops| random.shuffle(loops));
    let mut loops = operands.concat();
    loops.sort();
    loops.dedup();
    random.shuffle(&mut loops);
    let choices = ["?", "1", "2", "3", "?", "5", "9", "17"];
    let choices = &choices[..if loops.len() > 4 { 4 } else { 8 }];
    let sizes: Vec<_> = loops.iter().map(|&name| (name, pick(random, choices))).collect();

    let list = |loops: &[char]| loops.iter().map(char::to_string).collect::<Vec<_>>().join(", ");
    let maps =
        operands.iter().map(|own| format!("affine_map<({}) -> ({})>", list(&loops), list(own)));
    let kind = |name| if operands[2].contains(name) { r#""parallel""# } else { r#""reduction""# };
    let elements @ [x, y, z] = types.map(|ty| ty.trim_start_matches('u'));
    let [a, b, c] = [0, 1, 2].map(|i| {
        let size = |name: &char| sizes.iter().find(|(found, _)| found == name).unwrap().1;
        let shape: String = operands[i].iter().map(|name| size(name).to_owned() + "x").collect();
        format!("tensor<{shape}{}>", elements[i])
    });
    let class = if z.contains('f') { 'f' } else { 'i' };
    let [(widen_x, p), (widen_y, q)] = [("%x", types[0]), ("%y", types[1])].map(|(name, ty)| {
        let op = match (&ty[..1], class) {
            _ if ty == z => return (String::new(), name.to_owned()),
            ("u", 'f') => "uitofp",
            ("u", _) => "extui",
            ("i", _) => "extsi",
            _ => "extf",
        };
        let from = ty.trim_start_matches('u');
        (format!("{name}_wide = arith.{op} {name} : {from} to {z}"), format!("{name}_wide"))
    });
    format!(
        r#"#target = #hal.executable.target<"{backend}", "elf",
          {{target_triple = "{triple}", cpu_features = "{features}", ukernels = "all"}}>
        func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {c} attributes {{hal.executable.target = #target}} {{
          %0 = linalg.generic {{indexing_maps = [{}], iterator_types = [{}]}}
              ins(%a, %b : {a}, {b}) outs(%c : {c}) {{
            ^bb0(%x: {x}, %y: {y}, %z: {z}):
              {widen_x} {widen_y}
              %product = arith.mul{class} {p}, {q} : {z}
              %sum = arith.add{class} %z, %product : {z}
              linalg.yield %sum : {z}
          }} -> {c}
          return %0 : {c}
        }}"#,
        maps.collect::<Vec<_>>().join(", "),
        loops.iter().map(kind).collect::<Vec<_>>().join(", "),
    )
}
