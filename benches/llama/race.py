"""Runs one llama.cpp with and without the plug-in, in turns. Its models are kept in this folder."""

import argparse
import json
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import models

PROMPT, ANSWER = 256, 32


def tool(options: argparse.Namespace, command: str, plugged: bool = False) -> tuple[str, str]:
    """What one of llama.cpp's programs prints, and what it logs."""
    name, *arguments = command.split()
    environment = {key: value for key, value in os.environ.items() if key != "GGML_BACKEND_PATH"}
    if plugged:
        environment["GGML_BACKEND_PATH"] = str(options.plug_in.resolve())
    ended = subprocess.run(
        [options.tools / name, *arguments], env=environment, capture_output=True, text=True
    )
    if ended.returncode != 0 or plugged != ("tilewright: took" in ended.stderr):
        raise SystemExit(f"`{command}` failed, or did not use the plug-in as asked:\n{ended.stderr}")
    return ended.stdout, ended.stderr


def quantized(options: argparse.Namespace, write: Callable[[Path, Path], None]) -> Path:
    path = Path(f"{write.__name__}-{options.type}.gguf")
    if not path.exists():
        write(Path("floats.gguf"), options.smollm2)
        tool(options, f"llama-quantize floats.gguf draft.gguf {options.type}")
        Path("draft.gguf").rename(path)
        Path("floats.gguf").unlink()
    return path


def speed(options: argparse.Namespace) -> None:
    bench = f"llama-bench -m {quantized(options, models.billion)} -p {PROMPT} -n {ANSWER} -r 2 -o json"
    print("| Threads | Prompt, tokens/s | Answer, tokens/s |\n|---|---|---|")
    for threads in options.threads:
        best = {False: [0.0, 0.0], True: [0.0, 0.0]}
        for plugged in [False, True] * options.rounds:
            tests = json.loads(tool(options, f"{bench} -t {threads}", plugged)[0])
            best[plugged] = [max(old, *it["samples_ts"]) for old, it in zip(best[plugged], tests)]
        pairs = zip(best[True], best[False])
        cells = [f"{ours:.1f} / {stock:.1f} = **{ours / stock:.2f}×**" for ours, stock in pairs]
        print(f"| {threads} | {' | '.join(cells)} |", flush=True)


def perplexity(options: argparse.Namespace) -> None:
    pages = sorted(options.manual.glob("*.md"))
    Path("manual.txt").write_bytes(b"".join(page.read_bytes() for page in pages))
    model = quantized(options, models.smollm2)
    # The plug-in's README explains -ot.
    command = f"llama-perplexity -m {model} -f manual.txt --chunks 40 -ot ^$=CPU"
    for plugged in [False, True]:
        log = "".join(tool(options, command, plugged))
        found = re.findall(r"tilewright: took.*|PPL = .*", log)
        print("With the plug-in:" if plugged else "Stock:", "; ".join(found), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask llama", description=__doc__)
    for name in ["tools", "plug_in", "smollm2", "manual"]:
        parser.add_argument(name, type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--type", default="Q4_K_M", help="what llama-quantize makes of the models")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3, help="how many turns each side has")
    options = parser.parse_args()
    speed(options)
    perplexity(options)


if __name__ == "__main__":
    main()
