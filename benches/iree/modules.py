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


def tensor(shape: Sequence[int | str], element: str) -> str:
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

    def bind(self, name: str, inputs: Sequence[Array]) -> Callable[[], Any]:
        """Copies the inputs to the device, and returns a call whose result stays there."""
        function, arguments = self.module.lookup_function(name), rt.VmVariantList(len(inputs))
        for array in inputs:
            view = self.device.allocator.allocate_buffer_copy(
                memory_type=rt.MemoryType.DEVICE_LOCAL,
                allowed_usage=rt.BufferUsage.DEFAULT,
                device=self.device,
                buffer=array.view(f"u{array.itemsize}"),
                element_type=dict(ELEMENTS.values())[array.dtype],
            )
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
