//! Random contractions of every form, against the interpreter.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use tilewright_compiler::ElementType::{self, *};
use tilewright_spec::{Features, flags};

use super::{corpus::random_tensor, *};

const WITH_A_KERNEL: [[ElementType; 3]; flags::MMT4D_TYPE.values.len()] = [
    [F32, F32, F32],
    [I8, I8, I32],
    [F16, F16, F32],
    [F16, F16, F16],
    [BF16, BF16, F32],
    [BF16, BF16, BF16],
    [I16, I16, I32],
    [I16, U4, I32],
    [I16, I8, I32],
    [I8, I4, I32],
];

/// Few of these have a kernel, and that only when fused or with the operands swapped.
const OTHERS: [[ElementType; 3]; 9] = [
    [F64, F64, F64],
    [I32, I32, I32],
    [I4, I8, I32],
    [U8, I8, I32],
    [I8, F16, F32],
    [F32, F32, BF16],
    [F32, F16, F32],
    [I16, I16, I8],
    [I1, I1, I1],
];

/// Each op, and the loops of its operands' dimensions. `contract` and `generic` shuffle theirs.
const FORMS: [(&str, &str); 18] = [
    ("dot", "k,k,"),
    ("matvec", "mk,k,m"),
    ("vecmat", "k,kn,n"),
    ("matmul", "mk,kn,mn"),
    ("matmul_transpose_a", "km,kn,mn"),
    ("matmul_transpose_b", "mk,nk,mn"),
    ("batch_matvec", "bmk,bk,bm"),
    ("batch_vecmat", "bk,bkn,bn"),
    ("batch_matmul", "bmk,bkn,bmn"),
    ("batch_matmul_transpose_a", "bkm,bkn,bmn"),
    ("batch_matmul_transpose_b", "bmk,bnk,bmn"),
    ("contract", "mk,kn,mn"),
    ("contract", "bmk,kn,bmn"),
    ("contract", "m,n,mn"),
    ("generic", "mk,kn,mn"),
    ("generic", "bmk,bkn,bmn"),
    ("generic", "bcmk,bckn,bcmn"),
    ("generic", "mkc,kcnb,mnb"),
];

const LOOPS: &str = "mnkbc";

#[derive(Clone, Debug)]
struct Case {
    form: (&'static str, &'static str),
    elements: [ElementType; 3],
    /// Along each of the [`LOOPS`].
    sizes: [usize; 5],
    /// It decides all else: what is dynamic or constant, the start, the epilogue and the data.
    seed: u64,
}

fn cases(types: &[[ElementType; 3]]) -> impl Strategy<Value = Case> + use<> {
    let size = || prop_oneof![1 => 0..3usize, 4 => 1..12usize, 2 => 15..36usize];
    let batch = || prop_oneof![1 => Just(0), 12 => 1..4usize];
    (
        select(&FORMS[..]),
        select(types.to_vec()),
        [size(), size(), size()],
        [batch(), batch()],
        any::<u64>(),
    )
        .prop_map(|(form, elements, [m, n, k], [b, c], seed)| Case {
            form,
            elements,
            sizes: [m, n, k, b, c],
            seed,
        })
}

/// A function in the making, and its arguments.
struct Writer {
    random: fastrand::Rng,
    parameters: Vec<String>,
    arguments: Vec<Tensor>,
    body: String,
}

impl Writer {
    /// Makes `name` an argument or a constant, and gives its type.
    fn operand(&mut self, name: &str, element: ElementType, shape: &[usize]) -> String {
        let tensor = random_tensor(element, shape, &mut self.random);
        let is_constant = element.bits() >= 8 && tensor.len() > 1 && self.random.u8(..3) == 0;
        let size = |size: &usize| match !is_constant && self.random.bool() {
            true => "?x".into(),
            false => format!("{size}x"),
        };
        let ty = format!("tensor<{}{element}>", String::from_iter(shape.iter().map(size)));
        if is_constant {
            let bytes = String::from_iter(tensor.bytes().iter().map(|byte| format!("{byte:02X}")));
            self.body += &format!("%{name} = arith.constant dense<\"0x{bytes}\"> : {ty}\n");
        } else {
            self.parameters.push(format!("%{name}: {ty}"));
            self.arguments.push(tensor);
        }
        ty
    }
}

/// `affine_map`s from `loops` to each of `operands`, and the kind of each loop.
fn traits(loops: &[char], operands: &[Vec<char>]) -> [String; 2] {
    let list = |letters: &[char]| Vec::from_iter(letters.iter().map(char::to_string)).join(", ");
    let map = |operand: &Vec<char>| format!("affine_map<({}) -> ({})>", list(loops), list(operand));
    let is_parallel = |letter| operands[operands.len() - 1].contains(letter);
    let kind = |letter| if is_parallel(letter) { "\"parallel\"" } else { "\"reduction\"" };
    [
        Vec::from_iter(operands.iter().map(map)).join(", "),
        Vec::from_iter(loops.iter().map(kind)).join(", "),
    ]
}

/// The body of a `linalg.generic` that multiplies and adds.
fn multiply_add([lhs, rhs, out]: [ElementType; 3], unsigned: bool) -> String {
    let convert = |name: &str, from: ElementType| {
        let op = match (from.is_float(), out.is_float(), unsigned || from.is_unsigned()) {
            _ if from == out => return (String::new(), format!("%{name}")),
            (true, ..) if from.bits() < out.bits() => "extf",
            (true, ..) => "truncf",
            (_, true, true) => "uitofp",
            (_, true, false) => "sitofp",
            _ if from.bits() > out.bits() => "trunci",
            (.., true) => "extui",
            (.., false) => "extsi",
        };
        (format!("%wide_{name} = arith.{op} %{name} : {from} to {out}"), format!("%wide_{name}"))
    };
    let ((first, x), (second, y)) = (convert("x", lhs), convert("y", rhs));
    let class = if out.is_float() { 'f' } else { 'i' };
    format!(
        "{{ ^bb0(%x: {lhs}, %y: {rhs}, %sum: {out}):
           {first}
           {second}
           %product = arith.mul{class} {x}, {y} : {out}
           %next = arith.add{class} %sum, %product : {out}
           linalg.yield %next : {out} }}"
    )
}

impl Case {
    fn function(&self) -> (String, Vec<Tensor>) {
        let random = fastrand::Rng::with_seed(self.seed);
        let mut w = Writer { random, parameters: vec![], arguments: vec![], body: String::new() };
        let (op, out) = (self.form.0, self.elements[2]);
        let mut operands: Vec<Vec<char>> =
            self.form.1.split(',').map(|s| s.chars().collect()).collect();
        if ["contract", "generic"].contains(&op) {
            operands.iter_mut().for_each(|letters| w.random.shuffle(letters));
        }
        let shape = |letters: &[char]| {
            Vec::from_iter(letters.iter().map(|&c| self.sizes[LOOPS.find(c).unwrap()]))
        };
        let [a, b, c] = [0, 1, 2]
            .map(|i| w.operand(["a", "b", "c"][i], self.elements[i], &shape(&operands[i])));
        let number =
            |value: u8| format!("{value}{} : {out}", if out.is_float() { ".0" } else { "" });
        w.body +=
            &format!("%zero = arith.constant {}\n%one = arith.constant {}\n", number(0), number(1));
        w.body += &match w.random.choice(["", "zero", "zero", "one"]).unwrap() {
            "" => format!("%start = tensor.cast %c : {c} to {c}\n"),
            value => format!("%start = linalg.fill ins(%{value} : {out}) outs(%c : {c}) -> {c}\n"),
        };

        let loops = Vec::from_iter(LOOPS.chars().filter(|&letter| self.form.1.contains(letter)));
        let [maps, kinds] = traits(&loops, &operands);
        let data = format!("ins(%a, %b : {a}, {b}) outs(%start : {c})");
        w.body += &match op {
            "generic" => {
                let body = multiply_add(self.elements, w.random.u8(..4) == 0);
                let traits = format!("{{indexing_maps = [{maps}], iterator_types = [{kinds}]}}");
                format!("%sums = linalg.generic {traits} {data} {body} -> {c}\n")
            }
            "contract" => {
                format!("%sums = linalg.contract indexing_maps = [{maps}] {data} -> {c}\n")
            }
            _ => format!("%sums = linalg.{op} {data} -> {c}\n"),
        };

        // Some steps of an epilogue, in any order and along any dimension.
        let (mut result, all) = ("%sums".to_owned(), &operands[2]);
        for step in 0..if all.is_empty() { 0 } else { w.random.usize(..4) } {
            let along = vec![all[all.len() - 1 - w.random.usize(..3) / 2 % all.len()]];
            let vector = w.operand(&format!("v{step}"), out, &shape(&along));
            let [maps, kinds] = traits(all, &[all.clone(), along, all.clone()]);
            let steps = [
                ["mulf", "muli", "y"],
                ["addf", "addi", "y"],
                ["maximumf", "maxsi", "zero"],
                ["minimumf", "minsi", "one"],
            ];
            let step_op = w.random.choice(steps).unwrap();
            w.body += &format!(
                "%r{step} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
                   ins({result}, %v{step} : {c}, {vector}) outs(%c : {c}) {{
                 ^bb0(%x: {out}, %y: {out}, %old: {out}):
                   %new = arith.{} %x, %{} : {out}
                   linalg.yield %new : {out}
                 }} -> {c}\n",
                step_op[usize::from(!out.is_float())],
                step_op[2]
            );
            result = format!("%r{step}");
        }
        let Writer { parameters, arguments, body, .. } = w;
        (
            format!(
                "func.func @f({}) -> {c} {{\n{body}return {result} : {c}\n}}",
                parameters.join(", ")
            ),
            arguments,
        )
    }

    fn check(&self, cpu: Cpu) {
        let (text, arguments) = self.function();
        let module = parse(&text);
        let expected = module.interpret(None, &arguments).unwrap();
        for fuse in [true, false] {
            let found = compile(&module, cpu, fuse).run(&arguments).unwrap();
            assert_same(&found, &expected, &format!("{text}\nfuse: {fuse}"));
        }
    }
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::with_cases(200)
    })]

    #[test]
    fn random_contractions_give_the_interpreters_bits(case in cases(&WITH_A_KERNEL)) {
        case.check(Cpu::detect());
    }

    #[test]
    fn integer_contractions_are_exact_on_a_baseline_cpu(
        case in cases(&WITH_A_KERNEL).prop_filter("floats", |case| case.elements[2] == I32)
    ) {
        case.check(Cpu::detect().restrict(Features::NONE));
    }

    #[test]
    fn types_without_a_kernel_are_still_computed(case in cases(&OTHERS)) {
        case.check(Cpu::detect());
    }
}

#[test]
fn every_named_op_reaches_a_kernel_with_every_type_however_narrow() {
    let forms = FORMS.into_iter().filter(|(op, _)| !["contract", "generic"].contains(op));
    for (seed, form) in (0..).zip(forms) {
        for (elements, [m, n]) in
            WITH_A_KERNEL.into_iter().zip([[20, 20], [1, 20], [20, 1]].into_iter().cycle())
        {
            let (text, _) = Case { form, elements, sizes: [m, n, 5, 2, 1], seed }.function();
            for (fuse, call) in [(true, "tw_matmul_run("), (false, "iree_uk_mmt4d(")] {
                let c = compile(&parse(&text), Cpu::detect(), fuse).program().to_c("f.h").unwrap();
                assert!(c.source.contains(call), "no {call} for {text}");
            }
        }
    }
}
