//! Why a contraction will run in plain loops.

use crate::{
    Module,
    data::{Contraction, Role, Subscript, mmt4d_type, planned_type},
    dialects::{Mmt4d, OpKind, Structured},
    ir::{BlockId, Ir, Op},
};

const NO_MULTIPLY_ADD: &str = "it does not just add the products of its two inputs to its output";

/// The most contractions that get a remark of their own.
const MAX_REMARKS: usize = 20;

/// A remark on each contraction in `body`, as it was written, that no kernel can do. There are
/// more types of kernel if contractions `fuse` into planned matmuls.
pub(super) fn slow_contractions(module: &Module, body: BlockId, fuse: bool) -> Vec<String> {
    let (ir, mut slow) = (&module.ir, Vec::new());
    let mut note = |op: &Op| {
        if let Some(why) = why_slow(ir, op, fuse) {
            slow.push((
                format!("'{}' op runs in plain loops, which are slow: {why}", op.name()),
                op.span,
            ));
        }
    };
    ir.ops(body).for_each(|op| ir.visit(op, &mut note));
    if let Some(others @ 1..) = slow.len().checked_sub(MAX_REMARKS + 1) {
        slow.truncate(MAX_REMARKS + 1);
        slow[MAX_REMARKS].0 = format!("this op and {others} more run in plain loops too");
    }
    slow.iter().map(|(message, span)| module.source.remark(message, *span)).collect()
}

fn why_slow(ir: &Ir, op: &Op, fuse: bool) -> Option<String> {
    let sum = match op.kind {
        OpKind::StablehloDot => Contraction::like(op.dot_kind(ir).ok()?),
        _ if Mmt4d::of(ir, op).is_some() => return None,
        _ => match Contraction::of(ir, op) {
            Some(sum) => sum,
            None => return looks_like_a_matmul(ir, op).then(|| NO_MULTIPLY_ADD.into()),
        },
    };
    let elements = [op.operands[0], op.operands[1], op.results[0]].map(|value| ir.element(value));
    let types @ [lhs, rhs, out] = sum.element_types(elements);
    let is_packed = op.kind.is_mmt4d();
    Some(match sum.roles() {
        None => "one of its loops runs along only one operand".into(),
        Some(roles) if !roles.contains(&Role::K) => "it sums over no loop".into(),
        _ if fuse && !is_packed && planned_type(types).is_some() => return None,
        _ if mmt4d_type(types).is_none() && mmt4d_type([rhs, lhs, out]).is_some() => {
            format!("the kernels take {lhs} only as the second operand of {rhs}")
        }
        _ if mmt4d_type(types).is_none() => {
            format!("no kernel multiplies {lhs} by {rhs} into {out}")
        }
        _ if is_packed => "a tile of 4-bit elements needs a static and even K".into(),
        _ => return None,
    })
}

/// Whether no operand of `op` runs along all its loops, so that it does more than read them once.
fn looks_like_a_matmul(ir: &Ir, op: &Op) -> bool {
    Structured::of(ir, op).is_some_and(|Structured { nest, .. }| {
        let lacks_a_loop =
            |map: &Vec<_>| (0..nest.loops).any(|i| !map.contains(&Subscript::Loop(i)));
        nest.maps.iter().all(lacks_a_loop)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The remarks on `op`, whose operands are 2x2 matrices of `types`.
    fn remarks(op: &str, body: &str, types: [&str; 3]) -> String {
        let [a, b, c] = types.map(|element| format!("tensor<2x2x{element}>"));
        let text = format!(
            "func.func @f(%a: {a}, %b: {b}, %c: {c}) {{
               %0 = linalg.{op} ins(%a, %b : {a}, {b}) outs(%c : {c}) {body} -> {c}
               return
             }}"
        );
        let module = Module::parse("f.mlir", text).unwrap();
        let body = module.function(&module.find(None).unwrap()).body;
        slow_contractions(&module, body, false).concat()
    }

    #[test]
    fn only_a_type_with_no_kernel_gets_a_remark() {
        assert_eq!(remarks("matmul", "", ["i8", "i4", "i32"]), "");
        let remark =
            remarks("matmul {cast = #linalg.type_fn<cast_unsigned>}", "", ["i8", "i8", "i32"]);
        assert!(remark.starts_with("remark: 'linalg.matmul' op runs in plain loops"), "{remark}");
        assert!(remark.contains("multiplies ui8 by ui8 into i32\n --> f.mlir:2:21"), "{remark}");
        assert!(
            remarks("matmul", "", ["i4", "i8", "i32"]).contains("i4 only as the second operand")
        );
    }

    #[test]
    fn a_long_list_of_remarks_is_cut_short() {
        let ops = "linalg.dot ins(%a, %a : !v, !v) outs(%c : !s) -> !s ".repeat(50);
        let text = format!(
            "!v = tensor<2xf64> !s = tensor<f64> func.func @f(%a: !v, %c: !s) {{ {ops} return }}"
        );
        let module = Module::parse("f.mlir", text).unwrap();
        let remarks = slow_contractions(&module, module.function(&module.paths()[0]).body, true);
        assert_eq!(remarks.len(), MAX_REMARKS + 1);
        assert!(remarks[MAX_REMARKS].starts_with("remark: this op and 29 more run in plain loops"));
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
        assert!(generic("m, k", "subf").contains(NO_MULTIPLY_ADD));
        assert!(generic("m, n", "mulf").contains("runs along only one operand"));
    }
}
