"""Times modules with our kernels beside stock IREE's, taking turns in one process."""

import argparse
import math
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from iree.runtime.flags import parse_flags
from modules import ELEMENTS, Array, Module, matmul, read, tensor

HOST = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
]
STOCK = {
    "default": [],
    "data-tiled": ["--iree-opt-data-tiling"],
    "tiled early": ["--iree-global-opt-data-tiling"],
}
OURS = "tilewright"
# Each leaves out one of the things that `tilewright iree-compile` does.
VARIANTS = {
    "one tile a call": ["--iree-codegen-tuning-spec-path="],
    "IREE's packing": ["--iree-llvmcpu-enable-ukernels=mmt4d"],
}
TOKENS = 128
TOLERANCE = 1e-5


@dataclass
class Case:
    write: Callable[[Path], object]
    function: str
    inputs: list[Array]
    expected: Array
    onnxruntime: Callable[[], Any] | None = None


def product(m: int, n: int, k: int, operands: str, result: str, *, constant: bool = False) -> Case:
    """Its operands are small integers, so that every build must give the exact result."""
    random = np.random.default_rng(0)
    a, b = (random.integers(-9, 10, s).astype(ELEMENTS[operands][0]) for s in [(m, k), (k, n)])
    types = tensor(a.shape, operands), tensor(b.shape, operands), tensor((m, n), result)
    return Case(
        lambda path: path.write_text(matmul("main", *types, b if constant else None)),
        "main",
        [a] if constant else [a, b],
        a.astype(np.float64) @ b.astype(np.float64),
    )


def minilm(options: argparse.Namespace) -> Case:
    model = onnx.load(options.model)
    for value in [*model.graph.input, *model.graph.output]:
        batch, tokens, *_ = value.type.tensor_type.shape.dim
        batch.dim_value, tokens.dim_value = 1, TOKENS

    def write(path: Path) -> None:
        fixed = path.with_suffix(".onnx")
        onnx.save(model, fixed)
        subprocess.run(["iree-import-onnx", fixed, "--opset-version=17", "-o", path], check=True)

    ids = np.random.default_rng(0).integers(1000, 30000, (1, TOKENS))
    inputs = [ids, np.ones_like(ids), np.zeros_like(ids)]
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    # A worker that spins after its turn would slow the next contestant.
    settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    run = partial(session.run, None, {v.name: a for v, a in zip(model.graph.input, inputs)})
    return Case(write, model.graph.name.replace("-", "_"), inputs, run()[0], run)


CASES: dict[str, Callable[[argparse.Namespace], Case]] = {
    "minilm": minilm,
    "f32": lambda _: product(1000, 1000, 1000, "f32", "f32"),
    "i8": lambda _: product(1000, 1000, 1000, "i8", "i32"),
    "f16": lambda _: product(1000, 1000, 1000, "f16", "f32"),
    "bf16": lambda _: product(1000, 1000, 1000, "bf16", "f32"),
    "decode": lambda _: product(1, 4096, 4096, "f32", "f32", constant=True),
}


def build(name: str, case: Case, options: argparse.Namespace) -> dict[str, Path]:
    """Compiles a case in every way. Stock IREE's modules are kept from one run to the next."""
    source, draft = options.folder / f"{name}.mlir", options.folder / "draft"
    if not source.exists():
        case.write(draft)
        draft.rename(source)
    ours = {OURS: [], **(VARIANTS if options.variants else {})}
    modules = {}
    for way, flags in {**STOCK, **ours}.items():
        module = modules[way] = options.folder / f"{name}, {way}.vmfb"
        wrapper = [options.program] if way in ours else []
        if not module.exists() or (way in ours and not options.reuse):
            command = [*wrapper, "iree-compile", source, *HOST, *flags, "-o", draft]
            subprocess.run(command, check=True)
            draft.rename(module)
    return modules


def race(calls: dict[str, Callable[[], Any]], seconds: float) -> dict[str, float]:
    """Each one's best time. They share `seconds` equally, so a slow one has fewer turns."""
    best, spent = dict.fromkeys(calls, math.inf), dict.fromkeys(calls, 0.0)
    while min(spent.values()) <= seconds / len(calls):
        name = min(spent, key=spent.__getitem__)
        start = time.perf_counter()
        calls[name]()
        taken = time.perf_counter() - start
        best[name], spent[name] = min(best[name], taken), spent[name] + taken
    return best


def measure(name: str, options: argparse.Namespace) -> None:
    case = CASES[name](options)
    driver = "local-sync" if options.threads == 1 else "local-task"
    allocators = [] if options.no_caching else ["caching"]
    calls, errors = {}, {}
    for way, path in build(name, case, options).items():
        calls[way] = Module(path, driver, *allocators).bind(case.function, case.inputs)
        errors[way] = np.abs(read(calls[way]()) - case.expected).max()
        if not errors[way] <= TOLERANCE:
            raise SystemExit(f"{name}, {way}: the result is off by {errors[way]:.1e}")
    if case.onnxruntime:
        calls["onnxruntime"] = case.onnxruntime
    best = race(calls, options.seconds)
    ratio = min(best[way] for way in STOCK) / best[OURS]
    print(f"{name}: {ratio:.2f}x the fastest stock build, with an error of {errors[OURS]:.1e}")
    for way, seconds in best.items():
        print(f"  {way:16}{seconds * 1e3:9.2f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask iree", description=__doc__)
    # xtask passes these three.
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("folder", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("model", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES, help="the cases to run")
    parser.add_argument("--seconds", type=float, default=20, help="how long to time each case")
    parser.add_argument("--threads", type=int, default=1, help="more than one use local-task")
    parser.add_argument("--variants", action="store_true", help="also time lesser swaps")
    parser.add_argument("--no-caching", action="store_true", help="allocate anew in every call")
    parser.add_argument("--reuse", action="store_true", help="keep our modules of the last run")
    options = parser.parse_args()
    parse_flags(f"--task_topology_group_count={options.threads}")
    for name in options.only:
        measure(name, options)


if __name__ == "__main__":
    main()
