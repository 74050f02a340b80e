//! The layouts of over 400 random contractions and targets are those that IREE's release of July 2024 gives.
//!
//! `iree.txt` records IREE's answers. To ask it anew, set `IREE_OPT` to its `iree-opt`.

use std::io::Write;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use fastrand::Rng;
use tilewright_encoding::{Dim, Encoding, Error, Tiles};
use tilewright_spec::{Element, MatmulType, Operand, Target};

const RECORD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/iree.txt");
/// The `pad-factor` of the pass, which becomes `round_dims_to`.
const MULTIPLE: usize = 32;
/// Stands for the answer where IREE's pass fails, as it does on some products with a vector.
const FAILS: &str = " fails";

const TARGETS: [(&str, &[&str]); 4] = [
    ("x86_64", &["avx", "avx2", "avx512f", "avx512bw", "avx512vnni", "avx512bf16"]),
    ("aarch64", &["dotprod", "i8mm", "bf16", "fullfp16"]),
    ("aarch64", &["dotprod", "sve"]),
    ("riscv32", &[]),
];

struct Case {
    triple: &'static str,
    features: String,
    elements: [Element; 3],
    dims: [String; 3],
    sizes: [Option<usize>; 4],
}

impl Case {
    fn random(rng: &mut Rng) -> Self {
        let (triple, names) = TARGETS[[0, 0, 0, 0, 1, 1, 1, 2, 3][rng.usize(..9)]];
        let features =
            Vec::from_iter(names.iter().filter(|_| rng.bool()).map(|it| format!("+{it}")));
        let loops = ["mnk", "mnk", "mnk", "bmnk", "mk", "nk", "bmk", "bnk"][rng.usize(..8)];
        let dims = ["bmk", "bkn", "bmn"].map(|own| {
            let mut letters = Vec::from_iter(own.chars().filter(|&it| loops.contains(it)));
            let batch = usize::from(loops.contains('b'));
            rng.shuffle(&mut letters[batch..]);
            String::from_iter(letters)
        });
        let sizes = [(); 4]
            .map(|()| [None, Some(rng.usize(1..18)), Some(rng.usize(1..300))][rng.usize(..3)]);
        // The answers were recorded for these.
        let types =
            MatmulType::ALL.iter().filter(|ty| !matches!(ty.lhs(), Element::U8 | Element::F64));
        let elements = rng.choice(Vec::from_iter(types)).unwrap().elements();
        Self { triple, features: features.join(","), elements, dims, sizes }
    }

    fn size(&self, letter: char) -> String {
        written(self.sizes["bmnk".find(letter).unwrap()])
    }

    fn shape(&self, operand: usize) -> String {
        let element = match self.elements[operand] {
            Element::U4 => "i4".into(),
            element => element.to_string().replace('s', "i"),
        };
        String::from_iter(self.dims[operand].chars().map(|it| self.size(it) + "x")) + &element
    }

    fn name(&self) -> String {
        let shapes = [0, 1, 2].map(|operand| self.shape(operand));
        format!("{} {} {} {}", self.triple, self.features, self.dims.join(","), shapes.join(" "))
    }

    /// The permutations, the tiles and the packed shape of each operand.
    fn ours(&self) -> String {
        let mut encoding = Encoding::new(self.elements, &self.dims.join(",")).unwrap();
        for (dim, size) in [Dim::Batch, Dim::M, Dim::N, Dim::K].into_iter().zip(self.sizes) {
            encoding = size.into_iter().fold(encoding, |encoding, size| encoding.size(dim, size));
        }
        let target = Target::parse(self.triple, &self.features).unwrap();
        let matmul = match encoding.round_dims_to([MULTIPLE; 3]).materialize(target, Tiles::Iree) {
            Err(Error::Untiled) => return String::new(),
            other => other.unwrap(),
        };
        String::from_iter(Operand::ALL.map(|operand| {
            let it = matmul.operand(operand);
            let shape = String::from_iter(
                it.packed_shape().iter().map(|size| written(size.as_static()) + "x"),
            );
            format!(
                " {:?} {:?} {:?} {shape}",
                it.outer_dims_perm(),
                it.inner_dims_pos(),
                it.inner_tiles()
            )
        }))
    }

    fn mlir(&self) -> String {
        let Self { triple, features, elements, dims, .. } = self;
        let [a, b, c] = [0, 1, 2].map(|operand| format!("tensor<{}>", self.shape(operand)));
        let [x, y, z] =
            [0, 1, 2].map(|operand| self.shape(operand).rsplit('x').next().unwrap().to_owned());
        let listed = |letters: &str| Vec::from_iter(letters.chars().map(String::from)).join(", ");
        let loops = String::from_iter("bmnk".chars().filter(|&it| dims.concat().contains(it)));
        let maps = dims
            .each_ref()
            .map(|own| format!("affine_map<({}) -> ({})>", listed(&loops), listed(own)));
        let kinds = "\"parallel\", ".repeat(loops.len() - 1) + "\"reduction\"";
        let kind = if elements[2].is_float() { 'f' } else { 'i' };
        let widened = |name, from: &String, element| match (element, *from == z) {
            (_, true) => (String::new(), format!("%{name}")),
            _ => {
                let op = if kind == 'f' {
                    "extf"
                } else if element == Element::U4 {
                    "extui"
                } else {
                    "extsi"
                };
                (
                    format!("%wide_{name} = arith.{op} %{name} : {from} to {z}"),
                    format!("%wide_{name}"),
                )
            }
        };
        let ((first, left), (second, right)) =
            (widened("x", &x, elements[0]), widened("y", &y, elements[1]));
        format!(
            r#"func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {c} attributes {{hal.executable.target =
                   #hal.executable.target<"llvm-cpu", "elf",
                     {{target_triple = "{triple}-linux", cpu_features = "{features}", ukernels = "all"}}>}} {{
                 %0 = linalg.generic {{indexing_maps = [{}], iterator_types = [{kinds}]}}
                     ins(%a, %b : {a}, {b}) outs(%c : {c}) {{
                   ^bb0(%x: {x}, %y: {y}, %z: {z}):
                     {first} {second}
                     %product = arith.mul{kind} {left}, {right} : {z}
                     %sum = arith.add{kind} %z, %product : {z}
                     linalg.yield %sum : {z}
                 }} -> {c}
                 return %0 : {c}
               }}"#,
            maps.join(", ")
        )
    }
}

fn written(size: Option<usize>) -> String {
    size.map_or("?".into(), |size| size.to_string())
}

/// What [`Case::ours`] gives, from the `tensor.pack`s that IREE makes.
fn ask(program: &str, cases: &[Case]) -> Vec<String> {
    let passes = format!(
        "iree-global-opt-set-encoding{{pad-factor={MULTIPLE}}},iree-codegen-cpu-materialize-encoding"
    );
    let mut iree = Command::new(program);
    iree.args([
        "--split-input-file",
        &format!("--pass-pipeline=builtin.module(func.func({passes}))"),
    ]);
    let mut iree = iree.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, text) =
        (iree.stdin.take().unwrap(), Vec::from_iter(cases.iter().map(Case::mlir)));
    thread::spawn(move || input.write_all(text.join("\n// -----\n").as_bytes()));
    let output = iree.wait_with_output().unwrap();

    let layout = |line: &str| {
        let list =
            |name| line.split_once(name).unwrap().1.split_inclusive(']').next().unwrap().to_owned();
        let lists = ["outer_dims_perm =", "inner_dims_pos =", "inner_tiles ="].map(list).concat();
        let packed = line.rsplit("tensor<").next().unwrap();
        format!("{lists} {}", &packed[..=packed.rfind('x').unwrap()])
    };
    let layouts = |part: &str| match part.contains("func.func") {
        true => part.lines().filter(|line| line.contains("tensor.pack")).map(layout).collect(),
        false => FAILS.into(),
    };
    String::from_utf8(output.stdout).unwrap().split("// -----").map(layouts).collect()
}

#[test]
fn the_layouts_are_irees() {
    let mut rng = Rng::with_seed(17);
    let cases = Vec::from_iter((0..480).map(|_| Case::random(&mut rng)));
    let line = |case: &Case, layouts| format!("{}:{layouts}\n", case.name());
    if let Ok(program) = env::var("IREE_OPT") {
        let answers = cases.iter().zip(ask(&program, &cases));
        fs::write(RECORD, String::from_iter(answers.map(|(case, layouts)| line(case, layouts))))
            .unwrap();
    }
    let record = fs::read_to_string(RECORD).unwrap();
    assert_eq!(record.lines().count(), cases.len());
    let answered = || cases.iter().zip(record.lines()).filter(|(_, it)| !it.ends_with(FAILS));
    assert!(answered().count() >= 400);
    for (case, recorded) in answered() {
        assert_eq!(line(case, case.ours()).trim_end(), recorded);
    }
}
