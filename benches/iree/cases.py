"""The programs that are raced, each with its inputs and its right result."""

import argparse
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import networks
import numpy as np
import onnx
import onnxruntime
from modules import ELEMENTS, Array, contraction, four_bit_layer, matmul, tensor

TOKENS = 128
QUANTIZE = ["--quantize-activations"]


@dataclass
class Case:
    write: Callable[[Path], object]
    inputs: list[Array]
    # Without one, every build must have the bits of stock IREE's default.
    expected: Array | None
    # The greatest error, as a share of the greatest result.
    tolerance: float = 0
    function: str = "main"
    onnxruntime: Callable[[], Any] | None = None
    # Those of `tilewright iree-compile`.
    options: list[str] = field(default_factory=list)


def small(shape: tuple[int, ...], element: str = "f32") -> Array:
    """Small integers, so that every build must give the exact result."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(ELEMENTS[element][0])


def product(m: int, n: int, k: int, operands: str, result: str, *, constant: bool = False) -> Case:
    a, b = small((m, k), operands), small((k, n), operands)
    types = tensor(a.shape, operands), tensor(b.shape, operands), tensor((m, n), result)
    return Case(
        lambda path: path.write_text(matmul("main", *types, b if constant else None)),
        [a] if constant else [a, b],
        a.astype(np.float64) @ b.astype(np.float64),
    )


def tiny_batch() -> Case:
    a = small((4096, 3, 3))
    body = contraction("y", "bmk,bkn->bmn", ["a", "b"], [a.shape] * 3)
    matrices = tensor(a.shape, "f32")
    text = f"""
func.func @main(%a: {matrices}, %b: {matrices}) -> {matrices} {{{body}
  return %y : {matrices}
}}"""
    return Case(lambda path: path.write_text(text), [a, a], a @ a)


def kv_cache() -> Case:
    """One token's two products with a cache of any length, which is an argument."""
    q, k = small((16, 1, 64)), small((16, 1024, 64))
    token, cache, scores = q.shape, (16, "?", 64), (16, 1, "?")
    one, many = tensor(token, "f32"), tensor(cache, "f32")
    text = f"""
func.func @main(%q: {one}, %k: {many}, %v: {many}) -> {one} {{
  %one = arith.constant 1 : index
  %length = tensor.dim %k, %one : {many}
  {contraction("s", "bmk,bnk->bmn", ["q", "k"], [token, cache, scores], "%length")}
  {contraction("y", "bmk,bkn->bmn", ["s", "v"], [scores, cache, token])}
  return %y : {one}
}}"""
    return Case(lambda path: path.write_text(text), [q, k, k], q @ k.swapaxes(1, 2) @ k, 1e-6)


def four_bit(*, constant: bool, options: list[str]) -> Case:
    text, inputs, expected = four_bit_layer("main", 1, 2816, 1024, constant_weights=constant)
    tolerance = 1e-2 if options else 1e-5
    return Case(lambda path: path.write_text(text), inputs, expected, tolerance, options=options)


def imported(model: Any, inputs: list[Array], threads: int, tolerance: float, *options: str) -> Case:
    """An ONNX model, which must agree with onnxruntime."""

    def write(path: Path) -> None:
        saved = path.with_suffix(".onnx")
        onnx.save(model, saved)
        subprocess.run(["iree-import-onnx", saved, "--opset-version=17", "-o", path], check=True)

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    # A worker that spins after its turn would slow the next contestant.
    settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    run = partial(session.run, None, {v.name: a for v, a in zip(model.graph.input, inputs)})
    expected, name = run()[0] if tolerance else None, model.graph.name.replace("-", "_")
    return Case(write, inputs, expected, tolerance, name, run, list(options))


def minilm(name: str, options: argparse.Namespace, *, fixed: bool = True) -> Case:
    model = onnx.load(options.models / f"{name}.onnx")
    for value in [*model.graph.input, *model.graph.output]:
        batch, tokens, *_ = value.type.tensor_type.shape.dim
        batch.dim_value = 1
        if fixed:
            tokens.dim_value = TOKENS
    ids = np.random.default_rng(0).integers(1000, 30000, (1, TOKENS))
    inputs = [ids, np.ones_like(ids), np.zeros_like(ids)]
    # Quantized activations turn the last bit of a float into a whole step.
    return imported(model, inputs, options.threads, 0 if "quantized" in name else 1e-5)


def network(model: Any, options: argparse.Namespace, tolerance: float, *flags: str) -> Case:
    shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
    x = np.random.default_rng(1).standard_normal(shape, "f4")
    return imported(model, [x], options.threads, tolerance, *flags)


CASES: dict[str, Callable[[argparse.Namespace], Case]] = {
    "minilm": partial(minilm, "model"),
    "minilm-dynamic": partial(minilm, "model", fixed=False),
    "minilm-int8": partial(minilm, "model_quantized"),
    "resnet": lambda it: network(networks.resnet18(), it, 1e-5),
    "ffn-f32": lambda it: network(networks.feed_forward("f32"), it, 1e-5),
    "ffn-mixed": lambda it: network(networks.feed_forward("mixed"), it, 1e-5),
    "ffn-f16": lambda it: network(networks.feed_forward("f16"), it, 1e-2),
    "ffn-nbits": lambda it: network(networks.feed_forward("nbits"), it, 1e-5),
    "ffn-nbits-quantized": lambda it: network(networks.feed_forward("nbits"), it, 3e-2, *QUANTIZE),
    "q4-arguments": lambda _: four_bit(constant=False, options=[]),
    "q4": lambda _: four_bit(constant=True, options=[]),
    "q4-quantized": lambda _: four_bit(constant=True, options=QUANTIZE),
    "kv-cache": lambda _: kv_cache(),
    "tiny-batch": lambda _: tiny_batch(),
    "f32": lambda _: product(1000, 1000, 1000, "f32", "f32"),
    "i8": lambda _: product(1000, 1000, 1000, "i8", "i32"),
    "f16": lambda _: product(1000, 1000, 1000, "f16", "f32"),
    "bf16": lambda _: product(1000, 1000, 1000, "bf16", "f32"),
    "decode": lambda _: product(1, 4096, 4096, "f32", "f32", constant=True),
}
