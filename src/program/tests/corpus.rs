//! Functions that reach every kind of dispatch, and their arguments. The C tests use them too.

use std::fmt::Write;

use tilewright_compiler::{ElementType, Module, Scalar, Tensor};

/// Each function's topic and text. All are called `f`, and take any one size for every `?`.
pub fn functions() -> [(&'static str, String); 10] {
    [
        ("choices", include_str!("choices.mlir").into()),
        ("front_ends", include_str!("front_ends.mlir").into()),
        ("grids", include_str!("grids.mlir").into()),
        ("layers", include_str!("layers.mlir").into()),
        ("layouts", include_str!("layouts.mlir").into()),
        ("loops", include_str!("loops.mlir").into()),
        ("queried_tiles", include_str!("queried_tiles.mlir").into()),
        ("steps", include_str!("steps.mlir").into()),
        ("workgroups", include_str!("workgroups.mlir").into()),
        ("scalar_ops", scalar_ops()),
    ]
}

pub fn parse(text: &str) -> Module {
    Module::parse("test.mlir", text).unwrap_or_else(|error| panic!("{error}"))
}

/// Random arguments, whose dynamic dimensions have `size`. Those of `scalar_ops` are extreme.
pub fn arguments(topic: &str, module: &Module, size: usize) -> Vec<Tensor> {
    let mut random = fastrand::Rng::with_seed(size as u64);
    let argument = |ty: tilewright_compiler::TensorType| {
        let shape: Vec<_> = ty.shape.iter().map(|fixed| fixed.unwrap_or(size)).collect();
        let mut tensor = random_tensor(ty.element, &shape, &mut random);
        for index in (0..tensor.len()).filter(|_| topic == "scalar_ops") {
            match random.u8(..4) {
                0 => tensor.set(index, Scalar::from_bits(ty.element, random.u64(..))),
                1 | 2 => tensor.set(index, edge(ty.element, &mut random)),
                _ => {}
            }
        }
        tensor
    };
    module.inputs(None).unwrap().into_iter().map(argument).collect()
}

/// Inexact floats, or integers from the whole range.
pub fn random_tensor(element: ElementType, shape: &[usize], random: &mut fastrand::Rng) -> Tensor {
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

fn edge(element: ElementType, random: &mut fastrand::Rng) -> Scalar {
    let top = 1 << (element.bits() - 1);
    let floats =
        [0.0, 0.5, 1.0, 2.5, 1e-7, 1e-40, 65520.0, 3e9, 1e19, 1e30, f64::INFINITY, f64::NAN];
    let integers = [0, 1, 2, 3, 31, 64, top, top - 1, u64::MAX];
    match element.is_float() {
        true => {
            let sign = if random.bool() { 1.0 } else { -1.0 };
            Scalar::from_f64(element, sign * random.choice(floats).unwrap())
        }
        false => Scalar::from_bits(element, random.choice(integers).unwrap()),
    }
}

/// Panics unless the results have the same types and bits, where any NaN is as good as another.
pub fn assert_same(found: &[Tensor], expected: &[Tensor], case: &str) {
    assert_eq!(found.len(), expected.len(), "{case}");
    for (number, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found.ty(), expected.ty(), "{case}: result {number}");
        for (index, a, b) in (0..found.len()).map(|i| (i, found.get(i), expected.get(i))) {
            let is_same = a == b || a.to_f64().is_nan() && b.to_f64().is_nan();
            assert!(is_same, "{case}: element {index} of result {number} is {a}, not {b}");
        }
    }
}

/// Every scalar op on every type that it takes, as one `linalg.generic` for each type.
fn scalar_ops() -> String {
    let types =
        "f16 bf16 f32 f64 i1 i4 i8 i16 i32 i64 index".split(' ').map(|name| name.parse().unwrap());
    let types: Vec<ElementType> = types.collect();
    let (mut arguments, mut body, mut results) = (Vec::new(), String::new(), Vec::new());
    for &ty in &types {
        let ops = ops_on(ty, &types);
        let each = |text: &dyn Fn(usize, ElementType) -> String| {
            ops.iter().enumerate().map(|(i, op)| text(i, op.1)).collect::<Vec<_>>().join(", ")
        };
        let (tensor, tensors) =
            (format!("tensor<?x{ty}>"), each(&|_, to| format!("tensor<?x{to}>")));
        arguments.extend(["a", "b", "c"].map(|name| format!("%{name}_{ty}: {tensor}")));
        results.push((each(&|i, _| format!("%r_{ty}_{i}")), tensors.clone()));
        let _ = writeln!(
            body,
            "{} = linalg.generic {{indexing_maps = [#id, #id, #id, {}], iterator_types = [\"parallel\"]}}
               ins(%a_{ty}, %b_{ty}, %c_{ty} : {tensor}, {tensor}, {tensor}) outs({} : {tensors}) {{
             ^bb0(%a: {ty}, %b: {ty}, %c: {ty}, {}):
               {}
               linalg.yield {} : {}
             }} -> ({tensors})",
            each(&|i, _| format!("%r_{ty}_{i}")),
            each(&|_, _| "#id".into()),
            each(&|_, to| format!("%a_{to}")),
            each(&|i, to| format!("%old{i}: {to}")),
            String::from_iter(ops.iter().enumerate().map(|(i, op)| format!("%v{i} = {}\n", op.0))),
            each(&|i, _| format!("%v{i}")),
            each(&|_, to| to.to_string()),
        );
    }
    let (values, types): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    let [arguments, values, types] = [arguments, values, types].map(|list| list.join(", "));
    format!(
        "#id = affine_map<(i) -> (i)>
         func.func @f({arguments}) -> ({types}) {{ {body} return {values} : {types} }}"
    )
}

/// The text of each op on `%a`, `%b` and `%c` of type `ty`, and the type that it gives.
fn ops_on(ty: ElementType, types: &[ElementType]) -> Vec<(String, ElementType)> {
    let mut ops = Vec::new();
    let mut add = |names: &str, before: &str, after: String, to| {
        ops.extend(names.split_whitespace().map(|name| (format!("{before}{name}{after}"), to)));
    };
    let [one, two, three] = ["%a", "%a, %b", "%a, %b, %c"].map(|list| format!(" {list} : {ty}"));
    if ty.is_float() {
        let predicates = "ogt false oeq oge olt ole one ord ueq ugt uge ult ule une uno true";
        add(predicates, "arith.cmpf ", format!(",{two}"), ElementType::I1);
        add("addf subf mulf divf maximumf minimumf maxnumf minnumf", "arith.", two.clone(), ty);
        add("negf", "arith.", one.clone(), ty);
        add("absf ceil floor round roundeven sqrt rsqrt", "math.", one.clone(), ty);
        add("fma", "math.", three, ty);
        // C libraries differ in the last bit of a double.
        if ty != ElementType::F64 {
            add("exp log erf tanh sin cos", "math.", one, ty);
            add("powf", "math.", two, ty);
        }
    } else {
        let predicates = "sgt eq ne slt sle sge ult ule ugt uge";
        add(predicates, "arith.cmpi ", format!(",{two}"), ElementType::I1);
        add("addi subi muli divsi divui ceildivui remsi remui", "arith.", two.clone(), ty);
        add("maxsi maxui minsi minui andi ori xori shli shrsi shrui", "arith.", two, ty);
        add("absi", "math.", one, ty);
    }
    add("select", "arith.", format!(" %v0, %b, %c : {ty}"), ty);
    for &to in types.iter().filter(|&&to| to != ty) {
        let has_index = [ty, to].contains(&ElementType::Index);
        let names = match (ty.is_float(), to.is_float(), to.bits().cmp(&ty.bits())) {
            (false, false, _) if has_index => "index_cast index_castui",
            _ if has_index => "",
            (true, true, order) => ["truncf", "", "extf"][(order as isize + 1) as usize],
            (false, false, order) if order.is_lt() => "trunci",
            (false, false, _) => "extsi extui",
            (true, false, order) if order.is_eq() => "fptosi fptoui bitcast",
            (true, false, _) => "fptosi fptoui",
            (false, true, order) if order.is_eq() => "sitofp uitofp bitcast",
            (false, true, _) => "sitofp uitofp",
        };
        add(names, "arith.", format!(" %a : {ty} to {to}"), to);
        if names == "truncf" {
            let modes = "downward upward toward_zero to_nearest_away";
            add(modes, "arith.truncf %a ", format!(" : {ty} to {to}"), to);
        }
    }
    ops
}
