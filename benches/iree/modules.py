"""Writes matmuls in MLIR, and calls compiled modules on IREE's stock runtime."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import iree.runtime as rt
import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = Sequence[int | str]

# NumPy's name and the runtime's for each of MLIR's element types.
ELEMENTS: dict[str, tuple[np.dtype[Any], Any]] = {
    "f32": (np.dtype("float32"), rt.HalElementType.FLOAT_32),
    "f16": (np.dtype("float16"), rt.HalElementType.FLOAT_16),
    "bf16": (np.dtype(ml_dtypes.bfloat16), rt.HalElementType.BFLOAT_16),
    "i8": (np.dtype("int8"), rt.HalElementType.INT_8),
    "i16": (np.dtype("int16"), rt.HalElementType.INT_16),
    "i32": (np.dtype("int32"), rt.HalElementType.INT_32),
    "i64": (np.dtype("int64"), rt.HalElementType.INT_64),
}


def tensor(shape: Shape, element: str) -> str:
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


def constant(array: Array) -> str:
    return f'arith.constant dense<"0x{array.tobytes().hex()}">'


def matmul(name: str, a: str, b: str, c: str, weights: Array | None = None) -> str:
    """A function of %a and %b, or of %a alone if there are `weights`. `c` has a static shape."""
    element = c.rpartition("x")[2].rstrip(">")
    return f"""
func.func @{name}(%a: {a}{f", %b: {b}" if weights is None else ""}) -> {c} {{
  {"" if weights is None else f"%b = {constant(weights)} : {b}"}
  %zero = arith.constant {"0" if element.startswith("i") else "0.0"} : {element}
  %empty = tensor.empty() : {c}
  %c = linalg.fill ins(%zero : {element}) outs(%empty : {c}) -> {c}
  %result = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
  return %result : {c}
}}"""


def generic(subscripts: str) -> str:
    """The attributes of a `linalg.generic` with subscripts like NumPy's, such as `mk,kn->mn`."""
    operands = subscripts.replace("->", ",").split(",")
    loops = list(dict.fromkeys(operands[-1] + "".join(operands)))
    maps = [f"affine_map<({', '.join(loops)}) -> ({', '.join(it)})>" for it in operands]
    kinds = ['"parallel"' if loop in operands[-1] else '"reduction"' for loop in loops]
    return f"{{indexing_maps = [{', '.join(maps)}], iterator_types = [{', '.join(kinds)}]}}"


def contraction(
    name: str, subscripts: str, inputs: Sequence[str], shapes: Sequence[Shape], sizes: str = ""
) -> str:
    """Defines %name as a product in f32. `sizes` are those of its dynamic dimensions."""
    a, b, c = (tensor(shape, "f32") for shape in shapes)
    return f"""
  %{name}_zero = arith.constant 0.0 : f32
  %{name}_empty = tensor.empty({sizes}) : {c}
  %{name}_start = linalg.fill ins(%{name}_zero : f32) outs(%{name}_empty : {c}) -> {c}
  %{name} = linalg.generic {generic(subscripts)}
      ins(%{inputs[0]}, %{inputs[1]} : {a}, {b}) outs(%{name}_start : {c}) {{
  ^bb0(%left: f32, %right: f32, %sum: f32):
    %product = arith.mulf %left, %right : f32
    %next = arith.addf %product, %sum : f32
    linalg.yield %next : f32
  }} -> {c}"""


def four_bit_layer(
    name: str, m: int, n: int, k: int, *, constant_weights: bool
) -> tuple[str, list[Array], Array]:
    """A function that multiplies by groups of 32 4-bit weights, with its inputs and its result."""
    random, groups = np.random.default_rng(0), k // 32
    x = random.standard_normal((m, groups, 32), "f4")
    pairs = random.integers(-128, 128, (n, groups, 16), "i1")
    scales = random.standard_normal((n, groups), "f4")
    codes = np.stack([pairs & 15, pairs >> 4 & 15], -1).reshape(n, groups, 32)
    expected = np.einsum("mgk,ngk->mn", x, (codes - 8.0) * scales[..., None])

    a, p, s = tensor(x.shape, "f32"), tensor(pairs.shape, "i8"), tensor(scales.shape, "f32")
    q, w, y = tensor(codes.shape, "i4"), tensor(codes.shape, "f32"), tensor((m, n), "f32")
    weights = f"%pairs = {constant(pairs)} : {p}\n  %scales = {constant(scales)} : {s}"
    text = f"""
func.func @{name}(%x: {a}{"" if constant_weights else f", %pairs: {p}, %scales: {s}"}) -> {y} {{
  {weights if constant_weights else ""}
  %codes = flow.tensor.bitcast %pairs : {p} -> {q}
  %eight = arith.constant 8.0 : f32
  %empty = tensor.empty() : {w}
  %w = linalg.generic {generic("ngk,ng->ngk")} ins(%codes, %scales : {q}, {s}) outs(%empty : {w}) {{
  ^bb0(%code: i4, %scale: f32, %unused: f32):
    %word = arith.extui %code : i4 to i32
    %float = arith.uitofp %word : i32 to f32
    %centred = arith.subf %float, %eight : f32
    %weight = arith.mulf %centred, %scale : f32
    linalg.yield %weight : f32
  }} -> {w}
  {contraction("y", "mgk,ngk->mn", ["x", "w"], [x.shape, codes.shape, (m, n)])}
  return %y : {y}
}}"""
    return text, [x] if constant_weights else [x, pairs, scales], expected


@cache
def device(driver: str, *allocators: str) -> Any:
    """It is kept for good, since a buffer that outlives its device crashes the runtime."""
    return rt.get_driver(driver).create_default_device(allocators=list(allocators))


class Module:
    """A `.vmfb`, loaded on a device."""

    def __init__(self, path: Path, driver: str, *allocators: str) -> None:
        self.device = device(driver, *allocators)
        instance = rt.VmInstance()
        self.module = rt.VmModule.copy_buffer(instance, path.read_bytes())
        hal = rt.create_hal_module(instance, self.device)
        self.context = rt.VmContext(instance, [hal, self.module])

    def upload(self, array: Array) -> Any:
        """A copy on the device."""
        return self.device.allocator.allocate_buffer_copy(
            memory_type=rt.MemoryType.DEVICE_LOCAL,
            allowed_usage=rt.BufferUsage.DEFAULT,
            device=self.device,
            buffer=np.ascontiguousarray(array).view(f"u{array.itemsize}"),
            element_type=dict(ELEMENTS.values())[array.dtype],
        )

    def bind(self, name: str, inputs: Sequence[Any]) -> Callable[[], Any]:
        """A call on inputs that are on the device, whose result stays there."""
        function, arguments = self.module.lookup_function(name), rt.VmVariantList(len(inputs))
        for view in inputs:
            arguments.push_ref(view)

        def call() -> Any:
            results = rt.VmVariantList(1)
            self.context.invoke(function, arguments, results)
            return results.get_as_object(0, rt.HalBufferView)

        return call


def read(view: Any) -> Array:
    """A copy of a call's result."""
    dtype = next(dtype for dtype, code in ELEMENTS.values() if int(code) == view.element_type)
    bits: Array = view.map().asarray(view.shape, np.dtype(f"u{dtype.itemsize}"))
    return bits.view(dtype).copy()
