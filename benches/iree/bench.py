"""Times modules with our kernels beside stock IREE's, taking turns in one process."""

import argparse
import math
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from cases import CASES, Case
from iree.runtime.flags import parse_flags
from modules import Module, read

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
# For a case with convolutions, stock IREE is also built in each way with this.
IM2COL = "--iree-global-opt-use-im2col-for-convs"
OURS = "tilewright"


def build(name: str, case: Case, options: argparse.Namespace) -> dict[str, Path]:
    """Compiles a case in every way. Stock IREE's modules are kept from one run to the next."""
    source, draft = options.folder / f"{name}.mlir", options.folder / "draft"
    if not source.exists():
        case.write(draft)
        draft.rename(source)
    stock = dict(STOCK)
    if b"onnx.Conv" in source.read_bytes():
        stock |= {f"{way}, im2col": [*flags, IM2COL] for way, flags in STOCK.items()}
    modules = {}
    for way, flags in {**stock, OURS: case.options}.items():
        module = options.folder / f"{name}, {way}.vmfb"
        if not module.exists() or (way == OURS and not options.reuse):
            wrapper = [options.program] if way == OURS else []
            command = [*wrapper, "iree-compile", *flags, source, *HOST, "-o", draft]
            is_needed = way in ["default", OURS]
            errors = None if is_needed else subprocess.DEVNULL
            if subprocess.run(command, check=is_needed, stderr=errors).returncode:
                # An empty module stands for a build that fails.
                draft.write_bytes(b"")
            draft.rename(module)
        if module.stat().st_size:
            modules[way] = module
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
    calls, errors, expected = {}, {}, case.expected
    inputs: list[Any] = []
    for way, path in build(name, case, options).items():
        module = Module(path, driver, *allocators)
        # All read the same buffers, since the speed of memory depends on where they lie.
        inputs = inputs or [module.upload(array) for array in case.inputs]
        calls[way] = module.bind(case.function, inputs)
        found = read(calls[way]())
        expected = found if expected is None else expected
        errors[way] = np.abs(found - expected).max() / np.abs(expected).max()
        if not errors[way] <= case.tolerance:
            message = f"{name}, {way}: the result is off by {errors[way]:.1e}"
            if way == OURS:
                raise SystemExit(message)
            print(f"{message}, and is raced all the same")
    stock = [way for way in calls if way != OURS]
    if case.onnxruntime:
        calls["onnxruntime"] = case.onnxruntime
    best = race(calls, options.seconds)
    ratio = min(best[way] for way in stock) / best[OURS]
    print(f"{name}: {ratio:.2f}x the fastest stock build, with an error of {errors[OURS]:.1e}")
    for way, seconds in best.items():
        print(f"  {way:20}{seconds * 1e3:9.3f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask iree", description=__doc__)
    # xtask passes these three.
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("folder", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("models", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES, help="the cases to run")
    parser.add_argument("--seconds", type=float, default=20, help="how long to time each case")
    parser.add_argument("--threads", type=int, default=1, help="more than one use local-task")
    parser.add_argument("--no-caching", action="store_true", help="allocate anew in every call")
    parser.add_argument("--reuse", action="store_true", help="keep our modules of the last run")
    options = parser.parse_args()
    parse_flags(f"--task_topology_group_count={options.threads}")
    for name in options.only:
        measure(name, options)


if __name__ == "__main__":
    main()
