//! A contraction that no kernel can do gets a remark that says why.

use tilewright_compiler::{Lowering, Module};
use tilewright_spec::Target;

fn remarks_on(text: String) -> Vec<String> {
    let (module, target) =
        (Module::parse("f.mlir", text).unwrap(), Target::parse("x86_64", "").unwrap());
    module.lower(None, target, Lowering::Microkernels).unwrap().1
}

/// The remarks on `op`, whose operands are 2x2 matrices of `types`.
fn remarks(op: &str, body: &str, types: [&str; 3]) -> String {
    let [a, b, c] = types.map(|element| format!("tensor<2x2x{element}>"));
    let text = format!(
        "func.func @f(%a: {a}, %b: {b}, %c: {c}) {{
           %0 = linalg.{op} ins(%a, %b : {a}, {b}) outs(%c : {c}) {body} -> {c}
           return
         }}"
    );
    remarks_on(text).concat()
}

#[test]
fn only_a_type_with_no_kernel_gets_a_remark() {
    let unsigned = "matmul {cast = #linalg.type_fn<cast_unsigned>}";
    for (op, types) in [
        ("matmul", ["i8", "i4", "i32"]),
        ("matmul", ["i4", "i8", "i32"]),
        (unsigned, ["i8", "i8", "i32"]),
    ] {
        assert_eq!(remarks(op, "", types), "");
    }
    let remark = remarks(unsigned, "", ["i16", "i16", "i32"]);
    assert!(remark.starts_with("remark: 'linalg.matmul' op runs in plain loops"), "{remark}");
    assert!(remark.contains("multiplies ui16 by ui16 into i32\n --> f.mlir:2:17"), "{remark}");
}

#[test]
fn a_long_list_of_remarks_is_cut_short() {
    let ops = "linalg.dot ins(%a, %a : !v, !v) outs(%c : !s) -> !s ".repeat(50);
    let text = format!(
        "!v = tensor<2xf64> !s = tensor<f64> func.func @f(%a: !v, %c: !s) {{ {ops} return }}"
    );
    let remarks = remarks_on(text);
    assert_eq!(remarks.len(), 21);
    assert!(remarks[20].starts_with("remark: this op and 29 more run in plain loops"));
}

#[test]
fn loops_that_are_not_quite_a_matmul_get_a_remark() {
    let generic = |lhs: &str, combine: &str| {
        let maps = [lhs, "k, n", "m, n"].map(|map| format!("affine_map<(m, n, k) -> ({map})>"));
        let loops = r#"iterator_types = ["parallel", "parallel", "reduction"]"#;
        let body = format!(
            "{{ ^bb0(%x: f32, %y: f32, %z: f32):
               %p = arith.{combine} %x, %y : f32
               %s = arith.addf %p, %z : f32
               linalg.yield %s : f32 }}"
        );
        let op = format!("generic {{indexing_maps = [{}], {loops}}}", maps.join(", "));
        remarks(&op, &body, ["f32"; 3])
    };
    assert_eq!(generic("m, k", "mulf"), "");
    assert!(generic("m, k", "subf").contains("does not just add the products"));
    assert!(generic("m, n", "mulf").contains("runs along only one operand"));
}
