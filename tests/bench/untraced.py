"""The JIT program that the benchmark profiles. Usage: untraced.py PIPELINE [RUNS]

It prints the seconds that compiling took. Without RUNS, each line of input is then a number of runs to make, and is
answered with their mean time and a checksum of the output. `paced` runs a thousand times a second, and `tasksN` has 256
tasks whose work is in proportion to N.
"""

from __future__ import annotations

import runpy
import sys
import time
import zlib
from pathlib import Path

import halide as hl  # type: ignore[import]
import numpy as np

DEMO = runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples" / "hlive-demo.py"))
x, y, c = DEMO["x"], DEMO["y"], DEMO["c"]
COSTS = {"one": 1, "two": 2, "five": 5}


def churn(name: str, source: hl.Func, steps: int) -> hl.Func:
    """Its cost is in proportion to `steps`: each element is a chain of dependent multiplications."""
    step, func = hl.RDom([(0, steps)]), hl.Func(name)
    func[x, y, c] = hl.u32(source[x, y, c])
    func[x, y, c] = (func[x, y, c] ^ (func[x, y, c] >> 7)) * 2057 + hl.u32(step.x)
    return func


def narrowed(source: hl.Func) -> hl.Func:
    output = hl.Func("output")
    output[x, y, c] = hl.u8(source[x, y, c])
    return output


def build(name: str, source: hl.ImageParam) -> tuple[hl.Func, int, int]:
    """The output, and its width and height."""
    if name == "blur":
        return DEMO["blur"](source, "parallel", 2048, 2048), 2048, 2048
    if name == "coarse":
        return DEMO["blur"](source, "root", 1024, 1024), 1024, 1024
    if name == "pyramid":
        return DEMO["pyramid"](source, 1536, 2560), 1536, 2560
    if name == "known":
        stage = source
        for func, cost in COSTS.items():
            stage = churn(func, stage, 400 * cost).compute_root()
        return narrowed(stage), 64, 16
    if name == "paced":
        return narrowed(churn("stage", source, 8).compute_root()).parallel(c), 64, 16
    return narrowed(churn("churn", source, int(name.removeprefix("tasks")))).parallel(y), 128, 256


def main(name: str, runs: str = "") -> None:
    source = hl.ImageParam(hl.UInt(8), 3, "input")
    output, width, height = build(name, source)
    pixels = hl.Buffer(hl.UInt(8), [width + DEMO["MARGIN"], height + DEMO["MARGIN"], 3])
    view = np.asarray(pixels)
    view[:] = np.random.default_rng(1).integers(0, 256, view.shape, np.uint8)
    source.set(pixels)
    result = hl.Buffer(hl.UInt(8), [width, height, 3])
    began = time.perf_counter()
    output.compile_jit()
    print(time.perf_counter() - began, flush=True)
    for line in [runs] if runs else sys.stdin:
        began = time.perf_counter()
        for run in range(int(line)):
            output.realize(result)
            if name == "paced":
                time.sleep(max(0, began + run / 1000 - time.perf_counter()))
        print((time.perf_counter() - began) / int(line), zlib.crc32(np.asarray(result).tobytes("A")), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
