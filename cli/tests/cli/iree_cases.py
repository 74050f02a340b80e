"""Usage: iree_cases.py write | MODULE

`write` leaves many functions in all.mlir, and prints how many call mmt4d. Two also get files of their
own, with the operands of odd.mlir in a.npy, b.npy and c.npy. Given a compiled module, it compares each
function with NumPy, and prints which it found.
"""

import sys
from pathlib import Path

import numpy as np
from modules import ELEMENTS, Module, constant, matmul, read, tensor

random = np.random.default_rng(7)
functions = {}  # Each one's text, inputs and result.


def draw(shape, element):
    """Integers have their whole range. Floats are small, so that their sums are exact."""
    dtype = ELEMENTS[element][0]
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind == "i" else (-2, 2)
    return random.integers(low, high, shape, endpoint=True).astype(dtype)


def exactly(subscripts, a, b, c):
    return (np.einsum(subscripts, a.astype("i8"), b.astype("i8")) + c.astype("i8")).astype(c.dtype)


def static(types, m, n, k, weights=False):
    name = f"{'_'.join(types)}_{m}x{n}x{k}"
    shapes = [(m, k), (k, n), (m, n)]
    a, b, c = map(draw, shapes, types)
    text = matmul(name, *map(tensor, shapes, types), b if weights else None)
    functions[name] = text, [a] if weights else [a, b], exactly("mk,kn", a, b, np.zeros_like(c))


def accumulating(name, op, subscripts, shapes, types, dynamic=False):
    inputs = list(map(draw, shapes, types))
    a, b, c = (tensor("?" * len(s) if dynamic else s, t) for s, t in zip(shapes, types))
    text = f"""
func.func @{name}(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
  %result = linalg.{op} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
  return %result : {c}
}}"""
    functions[name] = text, inputs, exactly(subscripts, *inputs)


def four_bit(name, lhs, extend):
    """On x86-64 IREE tiles these for no CPU or for few, so they come packed."""
    # With taller tiles, IREE splits those of s16u4 and passes any ukernel the wrong N0.
    shapes = [(3, 9, 1, 8), (14, 9, 8, 8), (3, 14, 1, 8)]
    x, y, z = map(draw, shapes, [lhs, "i8", "i32"])
    y = y & 15 if extend else y >> 4
    pairs = y[..., 0::2] & 15 | y[..., 1::2] << 4
    a, b, c = tensor(x.shape, lhs), tensor(pairs.shape, "i8"), tensor(z.shape, "i32")
    nibbles, wide = tensor(shapes[1], "i4"), tensor(shapes[1], "i32")
    rhs = f"%unsigned : {a}, {wide}" if extend else f"%nibbles : {a}, {nibbles}"
    text = f"""
func.func @{name}(%a: {a}, %pairs: {b}, %c: {c}) -> {c} {{
  %nibbles = flow.tensor.bitcast %pairs : {b} -> {nibbles}
  %result = flow.dispatch.region -> ({c}) {{
    %empty = tensor.empty() : {wide}
    %unsigned = linalg.generic {ELEMENTWISE} ins(%nibbles : {nibbles}) outs(%empty : {wide}) {{
    ^bb0(%nibble: i4, %unused: i32):
      %word = arith.extui %nibble : i4 to i32
      linalg.yield %word : i32
    }} -> {wide}
    %sums = linalg.mmt4d ins(%a, {rhs}) outs(%c : {c}) -> {c}
    flow.return %sums : {c}
  }}
  return %result : {c}
}}"""
    functions[name] = text, [x, pairs, z], exactly(MMT4D, x, y, z)


SAME = "affine_map<(a, b, c, d) -> (a, b, c, d)>"
LOOPS = ", ".join(['"parallel"'] * 4)
ELEMENTWISE = f"{{indexing_maps = [{SAME}, {SAME}], iterator_types = [{LOOPS}]}}"
MMT4D = "mkip,nkjp->mnij"
F32 = ["f32"] * 3
TILED = ["f32 f32 f32", "f16 f16 f32", "f16 f16 f16", "bf16 bf16 f32", "bf16 bf16 bf16"]
for types in map(str.split, [*TILED, "i8 i8 i32", "i16 i16 i32"]):
    static(types, 37, 131, 301)
    static(types, 1, 503, 67)
    shapes = [(19, 45), (45, 111), (19, 111)]
    accumulating(f"{'_'.join(types)}_dynamic", "matmul", "mk,kn", shapes, types, dynamic=True)
static(F32, 3, 50, 21)
static(F32, 50, 2, 21)
static(F32, 1031, 99, 5)
static(F32, 20, 120, 600, weights=True)
accumulating("batch", "batch_matmul", "bmk,bkn->bmn", [(3, 17, 9), (3, 9, 105), (3, 17, 105)], F32)
shapes = [(3, 9, 8, 2), (14, 9, 8, 2), (3, 14, 8, 8)]
accumulating("s16s8", "mmt4d", MMT4D, shapes, ["i16", "i8", "i32"])
four_bit("s8s4", "i8", extend=False)
four_bit("s16u4", "i16", extend=True)
calling_mmt4d = len(functions)

# IREE has no ukernel for these types, so the tuning spec must leave their mmt4d alone.
static(["f32", "f16", "f32"], 200, 200, 30)

# IREE evaluates this while it compiles, with the tuning spec in force.
square, matrix = tensor((40, 40), "f32"), draw((40, 40), "f32")
text = f"""
func.func @folded() -> {square} {{
  %a = {constant(matrix)} : {square}
  %result = linalg.matmul ins(%a, %a : {square}, {square}) outs(%a : {square}) -> {square}
  return %result : {square}
}}"""
functions["folded"] = text, [], exactly("mk,kn", matrix, matrix, matrix)

shapes = [(1, 16, 12, 12), (24, 16, 3, 3), (1, 24, 10, 10)]
image, filters = (draw(shape, "f32") for shape in shapes[:2])
a, b, c = (tensor(shape, "f32") for shape in shapes)
text = f"""
func.func @convolution(%a: {a}, %b: {b}) -> {c} {{
  %c = arith.constant dense<0.0> : {c}
  %result = linalg.conv_2d_nchw_fchw ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
  return %result : {c}
}}"""
windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (2, 3))
expected = exactly("nchwij,fcij->nfhw", windows, filters, np.zeros(shapes[2], "f4"))
functions["convolution"] = text, [image, filters], expected

if sys.argv[1] == "write":
    Path("all.mlir").write_text("".join(text for text, _, _ in functions.values()))
    Path("convolution.mlir").write_text(functions["convolution"][0])
    text, inputs, expected = functions["f32_f32_f32_37x131x301"]
    Path("odd.mlir").write_text(text)
    for name, array in zip("abc", [*inputs, expected]):
        np.save(name, array)
    print(calling_mmt4d, end="")
else:
    # The workers of this driver have the smallest stacks that our kernels meet.
    module = Module(Path(sys.argv[1]), "local-task")
    names = [name for name in functions if name in module.module.function_names]
    for name in names:
        _, inputs, expected = functions[name]
        found = read(module.bind(name, list(map(module.upload, inputs)))())
        np.testing.assert_array_equal(found, expected, err_msg=name, strict=True)
    print("all" if len(names) == len(functions) else " ".join(names), end="")
