//! Compiled programs against the interpreter, and what they are made of.

mod contractions;
mod corpus;

use rayon::ThreadPoolBuilder;
use tilewright_compiler::{ElementType::*, Lowering, Module};

use self::corpus::{assert_same, parse, random_tensor};
use super::*;

fn compile(module: &Module, cpu: Cpu, fuse: bool) -> Executable {
    let how = if fuse { Lowering::Planned } else { Lowering::Microkernels };
    let program = module.compile_with(None, cpu.target(), how);
    program
        .and_then(|program| Executable::new(program, cpu))
        .unwrap_or_else(|error| panic!("{error}"))
}

fn dispatches(text: &str, fuse: bool) -> Vec<String> {
    compile(&parse(text), Cpu::detect(), fuse).program().dispatches().map(String::from).collect()
}

#[test]
fn every_kind_of_dispatch_gives_the_interpreters_bits() {
    for (topic, text) in corpus::functions() {
        let module = parse(&text);
        let programs = [true, false].map(|fuse| (fuse, compile(&module, Cpu::detect(), fuse)));
        // Each call after the first finds the last one's data in its scratch.
        for size in if topic == "scalar_ops" { &[600][..] } else { &[5, 37, 0, 1, 18] } {
            let arguments = corpus::arguments(topic, &module, *size);
            let expected = module.interpret(None, &arguments).unwrap();
            for (fuse, program) in &programs {
                let case = format!("{topic} of size {size}, fuse: {fuse}");
                let found =
                    program.run(&arguments).unwrap_or_else(|error| panic!("{case}: {error}"));
                assert_same(&found, &expected, &case);
            }
        }
    }
}

#[test]
fn the_lowered_text_reads_back_and_means_the_same() {
    for (topic, text) in corpus::functions() {
        let module = parse(&text);
        let arguments = corpus::arguments(topic, &module, 9);
        let (lowered, _) = module.lower(None, Cpu::detect().target(), Lowering::Planned).unwrap();
        let lowered = parse(&lowered.to_string());
        let expected = module.interpret(None, &arguments).unwrap();
        assert_same(&lowered.interpret(None, &arguments).unwrap(), &expected, topic);
        assert_same(
            &compile(&lowered, Cpu::detect(), true).run(&arguments).unwrap(),
            &expected,
            topic,
        );
    }
}

#[test]
fn many_workgroups_give_the_same_bits_on_any_number_of_threads() {
    let module = parse(include_str!("grids.mlir"));
    let arguments = corpus::arguments("grids", &module, 300);
    let pools =
        [1, 3].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    let expected = module.interpret(None, &arguments).unwrap();
    for fuse in [true, false] {
        let program = compile(&module, Cpu::detect(), fuse);
        for pool in &pools {
            assert!(pool.install(|| program.run(&arguments)).unwrap() == expected, "{pool:?}");
        }
    }
}

#[test]
fn a_layer_with_constant_weights_is_one_dispatch() {
    let function = include_str!("../../../examples/mlp.mlir");
    assert_eq!(
        dispatches(function, true),
        ["mlp_dispatch_0_matmul_Dx4x3_f32", "mlp_dispatch_1_matmul_Dx2x4_f32"]
    );
    // Only the activations are packed in a call.
    let packs = dispatches(function, false).into_iter().filter(|name| name.contains("_pack_"));
    assert_eq!(packs.count(), 2);
}

#[test]
fn weights_on_the_left_of_a_vector_are_packed_once_too() {
    let module = parse(
        "func.func @f(%x: tensor<2xi8>, %y: tensor<3xi32>) -> tensor<3xi32> {
           %w = arith.constant dense<[[1, 2], [3, 4], [5, 6]]> : tensor<3x2xi8>
           %0 = linalg.matvec ins(%w, %x : tensor<3x2xi8>, tensor<2xi8>)
                              outs(%y : tensor<3xi32>) -> tensor<3xi32>
           return %0 : tensor<3xi32>
         }",
    );
    let c = compile(&module, Cpu::detect(), true).program().to_c("f.h").unwrap();
    assert!(c.source.contains("f_setup_0_pack_rhs"), "{}", c.source);
}

#[test]
fn a_bias_fuses_in_place_and_through_a_reshape() {
    let function = "#all = affine_map<(b, m, n) -> (b, m, n)>
        #column = affine_map<(b, m, n) -> (n)>
        !t = tensor<?x4x3xf32>
        func.func @f(%x: !t, %w: tensor<3x3xf32>, %bias: tensor<3xf32>) -> !t {
          %zero = arith.constant 0.0 : f32
          %0 = linalg.fill ins(%zero : f32) outs(%x : !t) -> !t
          %1 = linalg.contract indexing_maps = [affine_map<(b, m, n, k) -> (b, m, k)>,
              affine_map<(b, m, n, k) -> (n, k)>, affine_map<(b, m, n, k) -> (b, m, n)>]
              ins(%x, %w : !t, tensor<3x3xf32>) outs(%0 : !t) -> !t
          %2 = linalg.generic {indexing_maps = [#column, #all],
                               iterator_types = [\"parallel\", \"parallel\", \"parallel\"]}
              ins(%bias : tensor<3xf32>) outs(%1 : !t) {
          ^bb0(%term: f32, %sum: f32):
            %3 = arith.addf %sum, %term : f32
            %4 = arith.cmpf ugt, %3, %zero : f32
            %5 = arith.select %4, %3, %zero : f32
            linalg.yield %5 : f32
          } -> !t
          return %2 : !t
        }";
    assert_eq!(dispatches(function, true), ["f_dispatch_0_matmul_Dx3x3_f32"]);
    let module = parse(function);
    let arguments = corpus::arguments("a layer", &module, 5);
    let found = compile(&module, Cpu::detect(), true).run(&arguments).unwrap();
    assert_eq!(found, module.interpret(None, &arguments).unwrap());
}

#[test]
fn formed_regions_still_reach_the_kernels() {
    let mut module = parse(include_str!("../../../examples/mlp.mlir"));
    let passes =
        ["--iree-global-opt-set-encoding=pad-factor=16", "--iree-flow-form-dispatch-regions"];
    module.run_passes(&passes).unwrap();
    let (program, arguments) =
        (compile(&module, Cpu::detect(), true), corpus::arguments("mlp", &module, 5));
    assert_eq!(program.program().dispatches().filter(|name| name.contains("matmul")).count(), 2);
    assert_eq!(program.run(&arguments).unwrap(), module.interpret(None, &arguments).unwrap());
}

#[test]
fn other_types_reach_the_kernels_and_later_steps_join_them() {
    let mut module = parse(include_str!("steps.mlir"));
    module.lower_matmuls(Cpu::detect().target(), Lowering::Planned).unwrap();
    let lowered = module.to_string();
    let lines =
        lowered.lines().filter_map(|it| it.split_once("tilewright.matmul ")?.1.split(' ').next());
    let types = [
        "f32f32f32",
        "f32f16f32",
        "f32bf16f32",
        "u8s8s32",
        "u8u8s32",
        "u8s8s32",
        "s16s16s32",
        "s16s16s32",
        "f16f16f16",
    ];
    assert_eq!(Vec::from_iter(lines), types);
    assert!(
        ["apply sigmoid times(", " plus(", "apply tanh"].iter().all(|it| lowered.contains(it)),
        "{lowered}"
    );
}

#[test]
fn a_fused_relu_gives_no_negative_zero() {
    let module = parse(
        "func.func @f(%a: tensor<2x1xf32>, %b: tensor<1x2xf32>) -> tensor<2x2xf32> {
           %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
           %0 = linalg.matmul ins(%a, %b : tensor<2x1xf32>, tensor<1x2xf32>)
                              outs(%zeros : tensor<2x2xf32>) -> tensor<2x2xf32>
           %1 = arith.maximumf %0, %zeros : tensor<2x2xf32>
           return %1 : tensor<2x2xf32>
         }",
    );
    let tiny = |shape: &[usize]| Tensor::from_slice(shape, &[1e-30f32, -1e-30]);
    let program = compile(&module, Cpu::detect(), true);
    assert_eq!(program.program().dispatches().count(), 1);
    let results = program.run(&[tiny(&[2, 1]).unwrap(), tiny(&[1, 2]).unwrap()]).unwrap();
    assert_eq!(results[0].bytes(), [0; 16]);
}

#[test]
fn elementwise_ops_and_views_share_a_dispatch() {
    let function = "!t = tensor<4x4xf32>
        func.func @f(%a: !t) -> !t {
          %0 = linalg.transpose ins(%a : !t) outs(%a : !t) permutation = [1, 0]
          %1 = math.exp %0 : !t
          %2 = arith.addf %1, %a : !t
          %3 = math.sqrt %2 : !t
          return %3 : !t
        }";
    assert_eq!(dispatches(function, true), ["f_dispatch_0_elementwise_4x4_f32"]);
}

#[test]
fn a_long_chain_needs_two_buffers() {
    let link =
        |i| format!("%{} = linalg.matmul ins(%{i}, %0 : !t, !t) outs(%0 : !t) -> !t\n", i + 1);
    let chain = String::from_iter((0..20).map(link));
    let text =
        format!("!t = tensor<8x8xf32> func.func @f(%0: !t) -> !t {{ {chain} return %20 : !t }}");
    let c = compile(&parse(&text), Cpu::detect(), true).program().to_c("f.h").unwrap().source;
    let offsets = c
        .split("part_of(buffers->workspace, ")
        .filter_map(|rest| rest.split(')').next()?.parse().ok());
    assert_eq!(std::collections::BTreeSet::<usize>::from_iter(offsets), [0, 256].into());
}

#[test]
fn each_load_of_a_workgroup_costs_only_the_stores_since_the_last() {
    let doubling = |count: usize| {
        let round = |i| {
            format!(
                "%old{i} = flow.dispatch.tensor.load %io : !io -> !t
             %new{i} = arith.addi %old{i}, %old{i} : !t
             flow.dispatch.tensor.store %new{i}, %io : !t -> !io\n"
            )
        };
        let rounds = String::from_iter((0..count).map(round));
        let module = parse(&format!(
            "!t = tensor<2xi32>  !io = !flow.dispatch.tensor<readwrite:!t>
             func.func @f(%a: !t) -> !t {{
               %0 = flow.dispatch.workgroups(%a) : (!t) -> %a = (%io: !io) {{ {rounds} flow.return }}
               return %0 : !t
             }}"));
        compile(&module, Cpu::detect(), true)
    };
    let [short, long] = [10, 30].map(doubling);
    let results = short.run([&Tensor::from_slice(&[2], &[1, -3]).unwrap()]).unwrap();
    assert_eq!(results[0].as_slice::<i32>().unwrap(), [1024, -3072]);
    let [short, long] = [short, long].map(|f| f.program().to_c("f.h").unwrap().source.len());
    assert!(long < 3 * short, "{short} and {long} bytes of C");
}

#[test]
fn an_assertion_on_sizes_or_on_data_fails_with_its_message() {
    let module = parse(
        "func.func @f(%a: tensor<?xi1>) -> tensor<?xi1> {
           %c0 = arith.constant 0 : index
           %size = tensor.dim %a, %c0 : tensor<?xi1>
           %some = arith.cmpi sgt, %size, %c0 : index
           cf.assert %some, \"it is empty\"
           %first = tensor.extract %a[%c0] : tensor<?xi1>
           cf.assert %first, \"it starts badly\"
           return %a : tensor<?xi1>
         }",
    );
    let program = compile(&module, Cpu::detect(), true);
    for (bytes, cause) in
        [(&[][..], Some("it is empty")), (&[0, 1], Some("it starts badly")), (&[1, 0], None)]
    {
        let a = [Tensor::from_bytes(I1, &[bytes.len()], bytes).unwrap()];
        for outcome in [program.run(&a), module.interpret(None, &a)] {
            let message = outcome.err().map(|error| error.message().to_owned());
            assert_eq!(message.as_deref().and_then(|it| it.split("fails: ").nth(1)), cause);
        }
    }
}

#[test]
fn a_look_up_past_the_end_is_an_error() {
    let module = parse(
        "func.func @f(%table: tensor<3xi8>, %at: tensor<index>) -> tensor<3xi8> {
           %index = tensor.extract %at[] : tensor<index>
           %value = tensor.extract %table[%index] : tensor<3xi8>
           %0 = linalg.fill ins(%value : i8) outs(%table : tensor<3xi8>) -> tensor<3xi8>
           return %0 : tensor<3xi8>
         }",
    );
    let program = compile(&module, Cpu::detect(), true);
    let run = |index: i64| {
        program.run(&[
            Tensor::from_bytes(I8, &[3], &[4, 5, 6])?,
            Tensor::from_bytes(Index, &[], &index.to_le_bytes())?,
        ])
    };
    assert_eq!(run(2).unwrap()[0].bytes(), [6; 3]);
    for index in [3, -1] {
        assert_eq!(run(index).unwrap_err().message(), format!("reads index {index} of 3xi8"));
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
    let program = compile(&module, Cpu::detect(), true);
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
    let program = compile(&module, Cpu::detect(), true);
    let run = |rows: usize| {
        program.run(&[Tensor::from_bytes(I8, &[rows, 3], &[1, 2, 3, 4, 5, 6][..rows * 3])?])
    };
    assert_eq!(run(2).unwrap()[0].bytes(), [9, 9, 5, 6]);
    assert_eq!(
        run(1).unwrap_err().message(),
        "'tensor.extract_slice' op needs 3 elements along a dimension that has 2"
    );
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
    let program = compile(&module, Cpu::detect(), true);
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
