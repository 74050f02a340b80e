//! Compiled programs against the interpreter.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use tilewright_compiler::ElementType::{self, *};
use tilewright_spec::{Features, MatmulType};

use super::*;

const WITH_A_KERNEL: [[ElementType; 3]; MatmulType::IREE.len()] = [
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

const WITHOUT_ONE: [[ElementType; 3]; 5] =
    [[F64, F64, F64], [I32, I32, I32], [I4, I8, I32], [U8, I8, I32], [I8, F16, F32]];

/// What the matmul adds to.
#[derive(Clone, Copy, Debug)]
enum Start {
    Argument,
    Bias,
    Fill(u8),
}

#[derive(Clone, Debug)]
struct Case {
    elements: [ElementType; 3],
    /// M, N and K.
    sizes: [usize; 3],
    /// Which dimensions of each operand are written as `?`.
    dynamic: [[bool; 2]; 3],
    transpose_b: bool,
    start: Start,
    seed: u64,
}

fn cases(types: &[[ElementType; 3]]) -> impl Strategy<Value = Case> + use<> {
    let size = || prop_oneof![0..4usize, 1..20usize, 15..50usize];
    let start = select(&[Start::Argument, Start::Bias, Start::Fill(0), Start::Fill(3)][..]);
    (select(types.to_vec()), [size(), size(), size()], any::<([[bool; 2]; 3], bool, u64)>(), start)
        .prop_map(|(elements, sizes, (dynamic, transpose_b, seed), start)| Case {
            elements,
            sizes,
            dynamic,
            transpose_b,
            start,
            seed,
        })
}

impl Case {
    fn shapes(&self) -> [[usize; 2]; 3] {
        let [m, n, k] = self.sizes;
        [[m, k], if self.transpose_b { [n, k] } else { [k, n] }, [m, n]]
    }

    fn module(&self) -> Module {
        let [a, b, c] = [0, 1, 2].map(|i| {
            let size = |j: usize| {
                if self.dynamic[i][j] { "?".into() } else { self.shapes()[i][j].to_string() }
            };
            format!("tensor<{}x{}x{}>", size(0), size(1), self.elements[i])
        });
        let (out, suffix) = (self.elements[2], if self.transpose_b { "_transpose_b" } else { "" });
        let bias = format!("tensor<{}x{out}>", self.sizes[1]);
        let start = match self.start {
            Start::Argument => format!("%start = tensor.cast %c : {c} to {c}"),
            Start::Bias => format!(
                "%start = linalg.broadcast ins(%bias : {bias}) outs(%c : {c}) dimensions = [0]"
            ),
            Start::Fill(value) => format!(
                "%value = arith.constant {value}{} : {out}
                 %start = linalg.fill ins(%value : {out}) outs(%c : {c}) -> {c}",
                if out.is_float() { ".0" } else { "" }
            ),
        };
        parse(&format!(
            "func.func @f(%a: {a}, %b: {b}, %c: {c}, %bias: {bias}) -> {c} {{
               {start}
               %0 = linalg.matmul{suffix} ins(%a, %b : {a}, {b}) outs(%start : {c}) -> {c}
               return %0 : {c}
             }}"
        ))
    }

    fn arguments(&self) -> [Tensor; 4] {
        let mut random = fastrand::Rng::with_seed(self.seed);
        let ([a, b, c], [lhs, rhs, out]) = (self.shapes(), self.elements);
        [(lhs, &a[..]), (rhs, &b), (out, &c), (out, &c[1..])]
            .map(|(element, shape)| random_tensor(element, shape, &mut random))
    }

    fn check(&self, cpu: Cpu) {
        let (module, arguments) = (self.module(), self.arguments());
        let program = Program::compile(&module, None, cpu).unwrap();
        assert_eq!(program.run(&arguments).unwrap(), module.interpret(None, &arguments).unwrap());
    }
}

fn parse(text: &str) -> Module {
    Module::parse("test.mlir", text).unwrap()
}

/// Inexact floats, or integers from the whole range.
fn random_tensor(element: ElementType, shape: &[usize], random: &mut fastrand::Rng) -> Tensor {
    let mut tensor = Tensor::zeros(element, shape).unwrap();
    for index in 0..tensor.len() {
        let value = match element.is_float() {
            true => Scalar::from_f64(element, random.f64() * 4.0 - 2.0),
            false => Scalar::from_bits(element, random.u64(..)),
        };
        tensor.set(index, value);
    }
    tensor
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::with_cases(400)
    })]

    #[test]
    fn random_matmuls_give_the_interpreters_bits(case in cases(&WITH_A_KERNEL)) {
        case.check(Cpu::detect());
    }

    #[test]
    fn integer_matmuls_are_exact_on_a_baseline_cpu(
        case in cases(&WITH_A_KERNEL).prop_filter("floats", |case| case.elements[2] == I32)
    ) {
        case.check(Cpu::detect().restrict(Features::NONE));
    }

    #[test]
    fn types_without_a_kernel_are_still_computed(case in cases(&WITHOUT_ONE)) {
        case.check(Cpu::detect());
    }
}

/// Notes the type of each mmt4d, and computes nothing.
#[derive(Default)]
struct Spy(std::cell::RefCell<Vec<MatmulType>>);

impl compiler::Kernels for Spy {
    fn pack(
        &self,
        _: Element,
        _: Transposes,
        _: &Tensor,
        _: &mut Tensor,
        _: Scalar,
    ) -> Result<(), Error> {
        Ok(())
    }

    fn unpack(&self, _: Element, _: Transposes, _: &Tensor, _: &mut Tensor) -> Result<(), Error> {
        Ok(())
    }

    fn mmt4d(
        &self,
        call: compiler::Mmt4d,
        _: &Tensor,
        _: &Tensor,
        _: &mut Tensor,
    ) -> Result<(), Error> {
        self.0.borrow_mut().push(call.ty);
        Ok(())
    }
}

#[test]
fn every_type_with_a_kernel_reaches_it_however_narrow() {
    for sizes in [[20, 20, 5], [1, 20, 5], [20, 1, 5]] {
        let spy = Spy::default();
        for elements in WITH_A_KERNEL {
            let dynamic = [[false; 2]; 3];
            let case =
                Case { elements, sizes, dynamic, transpose_b: false, start: Start::Bias, seed: 0 };
            let program = Program::compile(&case.module(), None, Cpu::detect()).unwrap();
            program.lowered.run(&spy, &case.arguments()).unwrap();
        }
        assert_eq!(spy.0.into_inner(), MatmulType::IREE);
    }
}

#[test]
fn a_value_that_is_used_again_is_not_overwritten() {
    let module = parse(
        "!t = tensor<?x?xi32>
         !p = tensor<?x?x2x2xf32>
         func.func @f(%a: !t, %p: !p) -> (!t, !t, !t, !t, !p, !p) {
           %0 = linalg.matmul ins(%a, %a : !t, !t) outs(%a : !t) -> !t
           %1 = linalg.matmul ins(%a, %a : !t, !t) outs(%0 : !t) -> !t
           %2 = linalg.matmul ins(%1, %1 : !t, !t) outs(%1 : !t) -> !t
           %3 = linalg.mmt4d ins(%p, %p : !p, !p) outs(%p : !p) -> !p
           %4 = linalg.mmt4d ins(%3, %p : !p, !p) outs(%3 : !p) -> !p
           return %a, %0, %2, %2, %p, %4 : !t, !t, !t, !t, !p, !p
         }",
    );
    let random = &mut fastrand::Rng::with_seed(1);
    let arguments =
        [random_tensor(I32, &[3, 3], random), random_tensor(F32, &[3, 3, 2, 2], random)];
    let program = Program::compile(&module, None, Cpu::detect()).unwrap();
    assert_eq!(program.run(&arguments).unwrap(), module.interpret(None, &arguments).unwrap());
}

#[test]
fn padding_and_slices_move_the_right_elements() {
    let module = parse(
        "func.func @f(%a: tensor<?x3xi8>) -> tensor<2x2xi8> {
           %nine = arith.constant 9 : i8
           %0 = tensor.pad %a low[1, 0] high[0, 1] {
           ^bb0(%i: index, %j: index):
             tensor.yield %nine : i8
           } : tensor<?x3xi8> to tensor<?x4xi8>
           %1 = tensor.extract_slice %0[0, 1] [2, 2] [2, 1] : tensor<?x4xi8> to tensor<2x2xi8>
           return %1 : tensor<2x2xi8>
         }",
    );
    let program = Program::compile(&module, None, Cpu::detect()).unwrap();
    let run = |rows: usize| {
        program.run(&[Tensor::from_bytes(I8, &[rows, 3], &[1, 2, 3, 4, 5, 6][..rows * 3])?])
    };
    assert_eq!(run(2).unwrap()[0].bytes(), [9, 9, 5, 6]);
    assert_eq!(run(1).unwrap_err().message(), "3 elements from 0 reach past dimension 0 of 2x4xi8");
}

#[test]
fn a_wrong_argument_is_named_with_what_was_expected_and_found() {
    let module = parse(
        "func.func @f(%a: tensor<2x?xi8>, %b: tensor<?x?xi8>, %c: tensor<2x3xi32>)
             -> tensor<2x3xi32> {
           %0 = linalg.matmul ins(%a, %b : tensor<2x?xi8>, tensor<?x?xi8>)
                              outs(%c : tensor<2x3xi32>) -> tensor<2x3xi32>
           return %0 : tensor<2x3xi32>
         }",
    );
    let program = Program::compile(&module, None, Cpu::detect()).unwrap();
    let refusal = |element, shape: &[usize]| {
        let arguments = [(I8, &[2, 4][..]), (element, shape), (I32, &[2, 3])];
        program
            .run(&arguments.map(|(element, shape)| Tensor::zeros(element, shape).unwrap()))
            .unwrap_err()
            .to_string()
    };
    assert_eq!(refusal(F64, &[5, 3]), "argument 2 of @f: expected ?x?xi8, found 5x3xf64");
    // Both of these fill as many tiles as the right size would.
    assert_eq!(
        refusal(I8, &[3, 3]),
        "argument 2 of @f: expected dimension 0 to be 4, like dimension 1 of argument 1, \
         found 3x3xi8"
    );
    assert_eq!(
        refusal(I8, &[4, 2]),
        "argument 2 of @f: expected dimension 1 to be 3, found 4x2xi8"
    );
    assert_eq!(program.run(&[]).unwrap_err().to_string(), "@f takes 3 arguments, found 0");
}
