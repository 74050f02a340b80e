//! What the interpreter makes of `flow.dispatch.workgroups`.

use tilewright_compiler::ElementType::{self, F32, I32};
use tilewright_compiler::{Error, Module, Scalar, Tensor};

const SOURCE: &str = include_str!("../filetests/passes/workgroups.mlir");

/// Runs `function` on tensors that count from 0.
fn run(
    source: &str,
    function: &str,
    element: ElementType,
    shapes: &[&[usize]],
) -> Result<String, Error> {
    let counting = |shape: &&[usize]| {
        let mut tensor = Tensor::zeros(element, shape).unwrap();
        (0..tensor.len()).for_each(|i| tensor.set(i, Scalar::from_bits(I32, i as u64)));
        tensor
    };
    let arguments: Vec<_> = shapes.iter().map(counting).collect();
    let results = Module::parse("test", source)?.interpret(Some(function), &arguments)?;
    Ok(format!("{:?}", results[0]))
}

#[test]
fn each_workgroup_does_its_part_once() {
    let product = run(SOURCE, "by_rows", F32, &[&[2, 4], &[4, 6], &[2, 6]]);
    assert_eq!(product.unwrap(), "2x6xf32=84 91 98 105 112 119 234 257 280 303 326 349");
    assert_eq!(run(SOURCE, "transposed_copy", I32, &[&[2, 4]]).unwrap(), "4x2xi32=0 4 1 5 2 6 3 7");
    assert_eq!(run(SOURCE, "whole", I32, &[&[3]]).unwrap(), "3xi32=0 2 4");
    assert_eq!(run(SOURCE, "tiled", I32, &[&[6]]).unwrap(), "6xi32=0 1 4 9 16 25");
}

#[test]
fn a_load_past_the_end_is_an_error() {
    let error = run(SOURCE, "by_rows", F32, &[&[2, 4], &[4, 6], &[1, 6]]).unwrap_err();
    assert!(error.message().ends_with("1 elements from 1 reach past dimension 0 of 1x6xf32"));
}

#[test]
fn a_result_needs_its_sizes_to_be_run() {
    let source = SOURCE.replace("tensor<4x?xi32>{%m}", "tensor<4x?xi32>");
    let error = run(&source, "transposed_copy", I32, &[&[2, 4]]).unwrap_err();
    assert!(error.message().ends_with("needs 1 dynamic sizes for 4x?xi32, found 0"));
}
