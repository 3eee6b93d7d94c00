"""What the corpus's programs share. Each other file here is one pipeline, for Halide 14 and later:

    python3 harris.py naive|mistaken|expert [--runs N] [--scale FACTOR] [--paste FILE]

It defines a function for each schedule, and CAUSE: the kind of finding that names the mistaken one's fault. A naive
schedule is the least that gives a usable program. The program prints its times and a sum of its output, as JSON.
"""

from __future__ import annotations

import argparse
import json
import statistics
import time
from pathlib import Path
from typing import Any

import halide as hl  # type: ignore[import]
import numpy as np

parser = argparse.ArgumentParser()
parser.add_argument("schedule", choices=["naive", "mistaken", "expert"])
parser.add_argument("--runs", type=int, default=5)
parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes")
parser.add_argument("--paste", type=Path, metavar="FILE", help="statements to run after the schedule")
options = parser.parse_args()

x, y, c, xo, yo, xi, yi = (hl.Var(name) for name in ["x", "y", "c", "xo", "yo", "xi", "yi"])
FLOATS = hl.get_jit_target_from_environment().natural_vector_size(hl.Float(32))  # The lanes of a vector of floats.
generator = np.random.default_rng(1)


def size(full: int, multiple: int = 64) -> int:
    """`full`, but for --scale."""
    return full if options.scale == 1 else max(1, int(full * options.scale) // multiple) * multiple


def fill(buffer: hl.Buffer) -> hl.Buffer:
    """With floats from 0 to 1, or integers from 0 to 255."""
    view = np.asarray(buffer)
    view = view if view.strides[0] > view.strides[-1] else view.T  # The order of the axes depends on the release.
    if view.dtype.kind == "f":
        view[:] = generator.random(view.shape, np.float32)
    else:
        view[:] = generator.integers(0, 256, view.shape, np.uint8)
    return buffer


def image(name: str, element: hl.Type, *extents: int) -> hl.ImageParam:
    param = hl.ImageParam(element, len(extents), name)
    param.set(fill(hl.Buffer(element, list(extents))))
    return param


def run(variables: dict[str, Any], output: hl.Func, result: hl.Buffer) -> None:
    """`variables` are the program's. For --paste, the Funcs in its lists become variables too."""
    variables[options.schedule]()
    if options.paste:
        listed = [item for value in variables.values() if isinstance(value, list) for item in value]
        funcs = {item.name(): item for item in listed if isinstance(item, hl.Func)}
        exec(options.paste.read_text(), {**variables, **funcs})
    output.compile_jit()
    times = []
    for _ in range(options.runs):
        began = time.perf_counter_ns()
        output.realize(result)
        times.append(time.perf_counter_ns() - began)
    warm = times[1:] or times
    total = float(np.asarray(result).sum(dtype=np.float64))
    print(
        json.dumps(
            {"min_ns": min(warm), "median_ns": statistics.median(warm), "sum": total, "cause": variables["CAUSE"]}
        )
    )


def wrap(func: hl.Func, consumer: hl.Func) -> hl.Func:
    """Func::in, which Halide 14 spells with a keyword of Python's."""
    return (getattr(func, "in_", None) or getattr(func, "in"))(consumer)
