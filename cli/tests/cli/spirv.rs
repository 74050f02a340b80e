//! `compile --emit spirv`: each module must be valid, and give the interpreter's results on Vulkan.

use std::{fs, process::Command};

use tilewright::compiler::{
    ElementType::{F32, I32},
    Module, Scalar, Tensor, TensorType,
};

use crate::{Expect, Folder, vulkan::Vulkan};

const SOURCE: &str = include_str!("spirv.mlir");

/// The results of `function` on the interpreter, and on Vulkan with `count` workgroups. `draw`
/// gives each element of the arguments in turn.
fn run(
    source: &str,
    function: &str,
    count: [u32; 3],
    mut draw: impl FnMut(&TensorType) -> Scalar,
) -> [Vec<Tensor>; 2] {
    let folder = Folder::new();
    folder.write("in.mlir", source);
    folder
        .tilewright(&[
            "compile",
            "in.mlir",
            "--function",
            function,
            "--emit",
            "spirv",
            "-o",
            "out.spv",
        ])
        .succeeds();
    Command::new("spirv-val")
        .args(["--target-env", "vulkan1.0"])
        .arg(folder.path("out.spv"))
        .succeeds();
    let code: Vec<u32> = bytemuck::pod_collect_to_vec(&fs::read(folder.path("out.spv")).unwrap());

    let module = Module::parse("in.mlir", source).unwrap();
    let argument = |ty: &TensorType| {
        let shape: Vec<_> = ty.shape.iter().flatten().copied().collect();
        let mut tensor = Tensor::zeros(ty.element, &shape).unwrap();
        (0..tensor.len()).for_each(|i| tensor.set(i, draw(ty)));
        tensor
    };
    let arguments: Vec<_> = module.inputs(Some(function)).unwrap().iter().map(argument).collect();
    let expected = module.interpret(Some(function), &arguments).unwrap();

    let unwritten = expected.iter().map(|result| vec![0xA5; result.bytes().len()]);
    let mut buffers: Vec<_> =
        arguments.iter().map(|tensor| tensor.bytes().to_vec()).chain(unwritten).collect();
    // SAFETY: spirv-val accepted the module, whose accesses lie within the types of these buffers.
    unsafe { Vulkan::open().unwrap().dispatch(&code, &mut buffers, count) }.unwrap();
    let read = |(like, bytes): (&Tensor, &Vec<u8>)| {
        Tensor::from_bytes(like.element(), like.shape(), bytes).unwrap()
    };
    let actual = expected.iter().zip(&buffers[arguments.len()..]).map(read).collect();
    [expected, actual]
}

/// Any integers, and floats whose sums and products need no rounding.
fn exact() -> impl FnMut(&TensorType) -> Scalar {
    let mut random = fastrand::Rng::with_seed(1);
    move |ty| match ty.element {
        F32 => Scalar::from_f64(F32, f64::from(random.i32(-32..=32)) / 4.0),
        element => Scalar::from_bits(element, random.u64(..)),
    }
}

/// Checks `%r`, for each of `bodies` of code on `%a` and `%b`, at every pair of `values`. In a body
/// `T` stands for the element type. Floats may be `tolerance` apart, and any NaN is as good as another.
fn check_scalar_code(values: &[Scalar], bodies: &[String], tolerance: f64) {
    let (element, count) = (values[0].element(), values.len());
    let ty = format!("tensor<{count}x{count}x{element}>");
    let map = |(i, body): (usize, &String)| {
        let code = format!("(%a: T, %b: T) {{ {body} linalg.yield %r : T }}")
            .replace('T', element.to_string().as_str());
        format!("%{i} = linalg.map ins(%x, %y : {ty}, {ty}) outs(%x : {ty}) {code}\n")
    };
    let maps: String = bodies.iter().enumerate().map(map).collect();
    let results = Vec::from_iter((0..bodies.len()).map(|i| format!("%{i}"))).join(", ");
    let types = vec![ty.as_str(); bodies.len()].join(", ");
    let source = format!(
        "func.func @f(%x: {ty}, %y: {ty}) -> ({types}) {{\n{maps}return {results} : {types} }}"
    );

    let pairs = 0..count * count;
    let mut drawn = pairs.clone().map(|i| i / count).chain(pairs.clone().map(|i| i % count));
    let [expected, actual] = run(&source, "f", [1; 3], |_| values[drawn.next().unwrap()]);
    for ((expected, actual), body) in expected.iter().zip(&actual).zip(bodies) {
        for i in pairs.clone() {
            let (wanted, found) = (expected.get(i), actual.get(i));
            let [x, y] = [wanted, found].map(Scalar::to_f64);
            let agree = wanted == found
                || x.is_nan() && y.is_nan()
                || (x - y).abs() < tolerance * x.abs().max(1.0);
            assert!(
                agree,
                "{body} at {} and {}: {found}, not {wanted}",
                values[i / count],
                values[i % count]
            );
        }
    }
}

/// `template` with each of `words` in place of its `#`.
fn each(template: &str, words: &str) -> Vec<String> {
    words.split(' ').map(|word| template.replace('#', word)).collect()
}

#[test]
fn functions_give_the_interpreters_bits() {
    for function in ["layer", "batch", "look_up", "reduce", "nothing"] {
        let [expected, actual] = run(SOURCE, function, [3, 1, 1], exact());
        assert_eq!(actual, expected, "@{function}");
    }
}

#[test]
fn any_number_of_workgroups_computes_every_element() {
    for count in [[1, 1, 1], [2, 3, 2], [100, 1, 1]] {
        let [expected, actual] = run(SOURCE, "layer", count, exact());
        assert_eq!(actual, expected, "{count:?}");
    }
}

#[test]
fn an_exported_function_runs_on_its_own_grid() {
    let [expected, actual] = run(SOURCE, "exported", [3, 2, 1], exact());
    assert_eq!(actual, expected);
}

#[test]
fn every_element_of_a_long_constant_is_found() {
    let (ty, squares) = ("tensor<1001xi32>", Vec::from_iter((0..1001).map(|i| i * i)));
    let body = format!("%0 = arith.constant dense<{squares:?}> : {ty} return %0 : {ty}");
    let [expected, actual] =
        run(&format!("func.func @f() -> {ty} {{ {body} }}"), "f", [4, 1, 1], exact());
    assert_eq!(actual, expected);
}

#[test]
fn sums_that_round_are_close() {
    let mut random = fastrand::Rng::with_seed(1);
    let [expected, actual] =
        run(SOURCE, "layer", [8, 1, 1], |_| Scalar::from_f64(F32, random.f64() - 0.5));
    for i in 0..expected[0].len() {
        approx::assert_abs_diff_eq!(
            actual[0].get(i).to_f64(),
            expected[0].get(i).to_f64(),
            epsilon = 1e-6
        );
    }
}

/// Checks a few bodies at a time, since a device need not bind many buffers.
fn check_all(values: &[Scalar], bodies: &[Vec<String>], tolerance: f64) {
    bodies.concat().chunks(12).for_each(|bodies| check_scalar_code(values, bodies, tolerance));
}

#[test]
fn integer_ops_are_exact() {
    let values = [i32::MIN + 1, -7, -1, 1, 2, 7, i32::MAX].map(|x| Scalar::from_f64(I32, x.into()));
    let arithmetic = "addi subi muli divsi divui remsi remui maxsi maxui minsi minui andi ori xori";
    let shift = "%m = arith.constant 31 : T %n = arith.andi %b, %m : T %r = arith.# %a, %n : T";
    let compare = "%c = arith.cmpi #, %a, %b : T %r = arith.extui %c : i1 to T";
    let to_float = "%f = arith.# %a : T to f32 %r = arith.bitcast %f : f32 to T";
    let bodies = [
        each("%r = arith.# %a, %b : T", arithmetic),
        each("%r = math.# %a : T", "absi"),
        each(shift, "shli shrsi shrui"),
        each(compare, "eq ne slt sle sgt sge ult ule ugt uge"),
        each(to_float, "sitofp uitofp"),
    ];
    check_all(&values, &bodies, 0.0);
}

#[test]
fn float_ops_keep_nans_and_the_signs_of_zeros() {
    let values =
        [f64::NAN, f64::NEG_INFINITY, -2.5, -0.0, 0.0, 0.1, 3.0].map(|x| Scalar::from_f64(F32, x));
    let compare = "%c = arith.cmpf #, %a, %b : T %r = arith.uitofp %c : i1 to T";
    let bodies = [
        each("%r = arith.# %a, %b : T", "addf subf mulf maximumf minimumf maxnumf minnumf"),
        each("%r = # %a : T", "arith.negf math.absf math.ceil math.floor math.roundeven"),
        each(compare, "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"),
    ];
    check_all(&values, &bodies, 0.0);
}

#[test]
fn functions_of_floats_are_close() {
    let values = [0.1, 0.5, 1.0, 2.75].map(|x| Scalar::from_f64(F32, x));
    let truncate = "%i = arith.# %a : T to i32 %r = arith.sitofp %i : i32 to T";
    let bodies = [
        each("%r = math.# %a : T", "sqrt rsqrt exp log tanh sin cos"),
        each("%r = # %a, %b : T", "arith.divf"),
        each(truncate, "fptosi fptoui"),
    ];
    check_all(&values, &bodies, 1e-3);
}

#[test]
fn what_a_shader_cannot_do_is_refused_by_name() {
    let folder = Folder::new();
    let square = "linalg.matmul ins(%a, %a : T, T) outs(%a : T) -> T";
    let twice = format!("{square} %r = linalg.matmul ins(%0, %a : T, T) outs(%a : T) -> T");
    for (ty, attributes, body, cause) in [
        ("?x2xf32", "", format!("%r = {square}"), "needs static sizes for SPIR-V, not ?x2xf32"),
        ("2x2xi8", "", format!("%r = {square}"), "only f32 and i32"),
        ("2x2xf32", "", format!("%0 = {twice}"), "feeds another contraction"),
        ("2xf32", "", "%r = math.erf %a : T".into(), "`math.erf`, which is not supported"),
        (
            "2x2xf32",
            "iree.executable.export",
            format!("%r = {square}"),
            "lacks the attribute `iree.executable.workload`",
        ),
    ] {
        let source = format!(
            "func.func @f(%a: T) -> T attributes {{{attributes}}} {{ {body} return %r : T }}"
        );
        folder.write("in.mlir", source.replace('T', &format!("tensor<{ty}>")));
        folder
            .tilewright(&["compile", "in.mlir", "--emit", "spirv", "-o", "out.spv"])
            .fails_with(cause);
        assert!(!folder.path("out.spv").exists());
    }
}

#[test]
fn no_driver_may_fuse_or_split_the_arithmetic() {
    let folder = Folder::new();
    let source = "func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
        %0 = arith.mulf %x, %x : tensor<4xf32>
        %1 = arith.addf %0, %x : tensor<4xf32>
        %2 = math.fma %1, %x, %x : tensor<4xf32>
        return %2 : tensor<4xf32>
    }";
    folder.write("f.mlir", source);
    folder.tilewright(&["compile", "f.mlir", "--emit=spirv", "-o", "f.spv"]).succeeds();
    let listing = Command::new("spirv-dis").arg(folder.path("f.spv")).succeeds();
    assert_eq!(listing.matches("NoContraction").count(), 3, "{listing}");
}

#[test]
fn a_limit_that_a_device_need_not_have_gets_a_remark() {
    let folder = Folder::new();
    let remarks = |size: usize| {
        let ty = format!("tensor<{size}xf32>");
        folder.write("f.mlir", format!("func.func @f(%x: {ty}) -> {ty} {{ return %x : {ty} }}"));
        let mut compile = folder.tilewright(&["compile", "f.mlir", "--emit=spirv", "-o", "f.spv"]);
        crate::stderr(&compile.output().unwrap())
    };
    assert_eq!(remarks(1 << 25), "");
    assert!(remarks((1 << 25) + 1).contains("maxStorageBufferRange is 134217732"));
}
