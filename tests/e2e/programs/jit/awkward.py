"""Runs, once each, the named JIT pipelines that are awkward to capture or to repeat, and prints their results."""

import sys

import halide as hl
import numpy as np

x = hl.Var("x")


def ramp():
    return hl.Buffer(np.arange(8, dtype=np.int32))


def atomic():
    f, r = hl.Func("atomic"), hl.RDom([(0, 8)])
    f[x] = 0
    f[hl.clamp(ramp()[r.x] % 2, 0, 1)] += 1
    f.update().atomic().parallel(r.x)
    return f.realize([2])


def constrained():
    """A constraint that comes after the compilation, and that the call does not meet."""
    f, p = hl.Func("constrained"), hl.Param(hl.Int(32), "p", 7)
    f[x] = x + p
    pipeline = hl.Pipeline(f)
    pipeline.compile_jit()
    f.output_buffer().dim(0).set_extent(3)
    return pipeline.realize([4])


def printing():
    f = hl.Func("printing")
    f[x] = hl.print(x, "is printed")
    return f.realize([1])


def memoized():
    f, g = hl.Func("memoized"), hl.Func("cached")
    g[x] = x * 3
    f[x] = g[x] + 1
    g.compute_root().memoize()
    return f.realize([4])


def extern():
    f = hl.Func("extern")
    f.define_extern("abs", [hl.ExternFuncArgument(hl.Expr(0))], hl.Int(32), 1)
    result = ramp()
    f.realize(result)
    return result


def in_place():
    """It fails on what it has written, so a repeat has to begin from the program's inputs."""
    f, image, both = hl.Func("in_place"), hl.ImageParam(hl.Int(32), 1, "image"), ramp()
    f[x] = hl.require(image[x] < 8, hl.cast(hl.Int(32), hl.sin(image[x]) * 0.5) + hl.abs(image[x]) + 8)
    image.set(both)
    f.realize(both)
    return both


def failing():
    f = hl.Func("failing")
    f[x] = ramp()[x]
    try:
        return f.realize([9])
    except getattr(hl, "HalideError", RuntimeError):
        return ["failed"]


for name in sys.argv[1:]:
    result = globals()[name]()
    print(name, np.asarray(result).tolist(), flush=True)
