"""Usage: iree_models.py write | MODULE

`write` leaves in models.mlir the forms that importers give to contractions. Given the compiled module,
it compares each function with NumPy.
"""

import sys
from pathlib import Path

import numpy as np
from modules import Module, constant, contraction, four_bit_layer, generic, read, tensor

random = np.random.default_rng(20)
functions = {}  # Each one's text, inputs, result and tolerance.
ELEMENTS = {"float32": "f32", "float16": "f16", "int8": "i8", "int32": "i32", "int64": "i64"}


def draw(*shape, dtype="f4"):
    return random.integers(-4, 5, shape).astype(dtype)


def type_of(array, dynamic=()):
    shape = ["?" if axis in dynamic else size for axis, size in enumerate(array.shape)]
    return tensor(shape, ELEMENTS[array.dtype.name])


def define(name, inputs, expected, body, constants={}, dynamic=(), tolerance=0):
    """In `body`, which defines %y, `$a` is the type of %a. The inputs and %y have the `dynamic` axes."""
    types = {key: type_of(it, dynamic) for key, it in {**inputs, "y": expected}.items()}
    arguments = ", ".join(f"%{key}: {types[key]}" for key in inputs)
    for key, array in constants.items():
        types[key] = type_of(array)
        body = f"%{key} = {constant(array)} : ${key}\n{body}"
    for key, text in types.items():
        body = body.replace(f"${key}", text)
    text = f"func.func @{name}({arguments}) -> {types['y']} {{\n{body}\nreturn %y : {types['y']}\n}}\n"
    functions[name] = text, list(inputs.values()), expected, tolerance


def each(name, subscripts, inputs, result, arguments, body):
    """Defines %name by a `body` that defines %out."""
    return f"""
  %{name}_empty = tensor.empty() : {result}
  %{name} = linalg.generic {generic(subscripts)} ins({inputs}) outs(%{name}_empty : {result}) {{
  ^bb0({arguments}, %unused: {result[-4:-1].lstrip("x")}):
    {body}
    linalg.yield %out : {result[-4:-1].lstrip("x")}
  }} -> {result}"""


# Weights of f16, stored by column, which are widened and then repeated for a batch.
x, w = draw(3, 7, 50), draw(45, 50, dtype="f2")
body = each("wide", "nk->nk", "%w : $w", tensor(w.shape, "f32"), "%h: f16", "%out = arith.extf %h : f16 to f32")
body += """
  %turned_empty = tensor.empty() : tensor<50x45xf32>
  %turned = linalg.transpose ins(%wide : tensor<45x50xf32>) outs(%turned_empty : tensor<50x45xf32>) permutation = [1, 0]
  %all_empty = tensor.empty() : tensor<3x50x45xf32>
  %all = linalg.broadcast ins(%turned : tensor<50x45xf32>) outs(%all_empty : tensor<3x50x45xf32>) dimensions = [0]"""
body += contraction("y", "bmk,bkn->bmn", ["x", "all"], [x.shape, (3, 50, 45), (3, 7, 45)])
define("mixed", {"x": x}, x @ w.T.astype("f4"), body, {"w": w})

# Weights on the left, several loops for each size, and a result that is transposed.
x, w = draw(5, 6, 9, 4), draw(7, 5, 5, 6)
body = contraction("y", "abkl,klmn->mnab", ["w", "x"], [w.shape, x.shape, (9, 4, 7, 5)])
define("grouped_loops", {"x": x}, np.einsum("abkl,klmn->mnab", w, x), body, {"w": w})

a, b = draw(9, 8, 30), draw(8, 30, 20)
body = contraction("y", "mlk,kln->mn", ["a", "c"], [a.shape, (30, 8, 20), (9, 20)])
define("interleaved", {"a": a, "c": b.swapaxes(0, 1).copy()}, np.einsum("mlk,lkn->mn", a, b), body)

# A loop, whose sums go on from the last turn's. The start is used again, so it may not be overwritten.
a, c = draw(40, 40), draw(40, 40)
body = """
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %last = scf.for %turn = %zero to %three step %one iter_args(%sums = %c) -> $c {
    %next = linalg.matmul ins(%a, %c : $a, $c) outs(%sums : $c) -> $c
    scf.yield %next : $c
  }
  %y = arith.subf %last, %c : $c"""
define("loop", {"a": a, "c": c}, 3 * a @ c, body)

# Enough work for several workgroups, with a workspace that is less than the plan would like.
a, b = draw(1100, 700), draw(700, 1600)
body = contraction("y", "mk,kn->mn", ["a", "b"], [a.shape, b.shape, (1100, 1600)])
define("large", {"a": a, "b": b}, a @ b, body)


def integers(name, k):
    """As ONNX's MatMulInteger is imported, with the ends of the bytes' ranges."""
    x, w = random.choice(np.int8([0, -1]), (9, k)), random.choice(np.int8([-128, 127]), (k, 24))
    x[0], w[:, 0], zeros = -1, -128, np.full(24, 127, "i1")
    inputs = {"x": x, "w": w} if k > 1000 else {"x": x}
    start = random.integers(-(2**40), 2**40, (9, 24))
    expected = x.view("u1").astype("i8") @ (w.astype("i8") - 127) + start
    a, b = tensor(x.shape, "i32"), tensor(w.shape, "i32")
    body = each("a", "mk->mk", "%x : $x", a, "%byte: i8", "%out = arith.extui %byte : i8 to i32")
    less = """%word = arith.extsi %byte : i8 to i32
    %point = arith.extsi %zero : i8 to i32
    %out = arith.subi %word, %point : i32"""
    body += each("b", "kn,n->kn", "%w, %p : $w, $p", b, "%byte: i8, %zero: i8", less)
    body += f"\n%y = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : $c) -> $c"
    constants = {"p": zeros} if "w" in inputs else {"p": zeros, "w": w}
    define(name, {**inputs, "c": start}, expected, body, constants)


integers("narrowed", 301)
integers("too_long_to_narrow", 33100)

a, b, c = (random.integers(-(2**20), 2**20, (40, 40), "i4") for _ in range(3))
body = "%y = linalg.matmul ins(%a, %b : $a, $b) outs(%c : $c) -> $c"
define("too_wide_to_narrow", {"a": a, "b": b, "c": c}, a @ b + c, body)

a = draw(200, 200)
define("one_tensor_thrice", {"a": a}, a @ a + a, "%y = linalg.matmul ins(%a, %a : $a, $a) outs(%a : $a) -> $a")

a, b, c = draw(40, 41, dtype="i1"), draw(41, 42, dtype="i1"), draw(40, 42, dtype="i4")
body = """
  %three = arith.constant 3 : i32
  %y = linalg.quantized_matmul ins(%a, %b, %three, %three : $a, $b, i32, i32) outs(%c : $c) -> $c"""
define("zero_points", {"a": a, "b": b, "c": c}, (a.astype("i4") - 3) @ (b - 3) + c, body)

# Three groups leave a row of zero points that ends inside a byte.
for name, rows, is_constant in [("four_bits", 3, True), ("four_bit_arguments", 1, False)]:
    functions[name] = *four_bit_layer(name, rows, 350, 96, constant_weights=is_constant), 2e-2

codes, zeros = (random.integers(0, 16, shape, "i1") for shape in [(200, 3, 64), (200, 3)])
x, scales = random.standard_normal((2, 192), "f4"), random.standard_normal((200, 3), "f4")
weights = ((codes - zeros[..., None]) * scales[..., None]).reshape(200, 192)
maps = generic("ngk,ng,ng->ngk").split("[")[1].split("]")[0]
body = f"""
  %empty = tensor.empty() : tensor<200x3x64xf32>
  %groups = iree_linalg_ext.dequantize_affine
      <indexing_maps = [{maps}], quant_min = 0, quant_max = 15, input_unsigned, zp_unsigned>
      ins(%q, %s, %p : $q, $s, $p) outs(%empty : tensor<200x3x64xf32>) -> tensor<200x3x64xf32>
  %w = tensor.collapse_shape %groups [[0], [1, 2]] : tensor<200x3x64xf32> into tensor<200x192xf32>
  {contraction("y", "mk,nk->mn", ["x", "w"], [x.shape, weights.shape, (2, 200)])}"""
define("nbits", {"x": x}, x @ weights.T, body, {"q": codes, "s": scales, "p": zeros}, tolerance=2e-2)


def convolve(x, w, steps, dilation=1):
    window = [dilation * (size - 1) + 1 for size in w.shape[2:]]
    windows = np.lib.stride_tricks.sliding_window_view(x, window, (2, 3))
    return np.einsum("nchwij,fcij->nfhw", windows[:, :, :: steps[0], :: steps[1], ::dilation, ::dilation], w)


# Padding, uneven steps, a bias, several bands of rows, and channels that leave a block partly empty.
x, w, b = draw(2, 3, 61, 30), draw(21, 3, 3, 2), draw(21)
expected = convolve(np.pad(x, [(0, 0), (0, 0), (1, 2), (0, 1)]), w, (2, 1)) + b[:, None, None]
body = """
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 0, 1, 0] high[0, 0, 2, 1] {
  ^bb0(%n: index, %c: index, %h: index, %v: index):
    tensor.yield %zero : f32
  } : $x to tensor<2x3x64x31xf32>
  %empty = tensor.empty() : $y
  %start = linalg.broadcast ins(%b : $b) outs(%empty : $y) dimensions = [0, 2, 3]
  %y = linalg.conv_2d_nchw_fchw {strides = dense<[2, 1]> : vector<2xi64>}
      ins(%padded, %w : tensor<2x3x64x31xf32>, $w) outs(%start : $y) -> $y"""
define("channels_first", {"x": x}, expected, body, {"w": w, "b": b})

x, w, c = draw(2, 9, 11, 5), draw(3, 3, 5, 32), draw(2, 7, 9, 32)
expected = convolve(x.transpose(0, 3, 1, 2), w.transpose(3, 2, 0, 1), (1, 1)).transpose(0, 2, 3, 1) + c
body = "%y = linalg.conv_2d_nhwc_hwcf ins(%x, %w : $x, $w) outs(%c : $c) -> $c"
define("channels_last", {"x": x, "c": c}, expected, body, {"w": w}, dynamic=(0, 1, 2))

x, w, c = draw(1, 8, 12, 12), draw(16, 8, 3, 3), draw(1, 16, 8, 8)
body = """%y = linalg.conv_2d_nchw_fchw {dilations = dense<2> : vector<2xi64>}
    ins(%x, %w : $x, $w) outs(%c : $c) -> $c"""
define("dilated", {"x": x, "w": w, "c": c}, convolve(x, w, (1, 1), 2) + c, body)

if sys.argv[1] == "write":
    Path("models.mlir").write_text("".join(text for text, *_ in functions.values()))
else:
    module = Module(Path(sys.argv[1]), "local-task")
    for name, (_, inputs, expected, tolerance) in functions.items():
        found = read(module.bind(name, list(map(module.upload, inputs)))())
        np.testing.assert_allclose(found, expected, 0, tolerance * abs(expected).max(), err_msg=name)
