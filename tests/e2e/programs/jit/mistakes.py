"""Schedules that Halide's users have got wrong, each with its cure.

    mistakes.py bad|good CASE...      runs each case for the same time, and writes its runs and sum to results.json
    mistakes.py FIXES.json CASE...    the same for the bad ones, after the statements that the file has for each

Each case's output, and so its pipeline, has the case's name. With SMALL set, the images are small enough to trace.
"""

import ctypes
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import halide as hl
import numpy as np

W, H, SECONDS = (256, 120, 0.05) if "SMALL" in os.environ else (1920, 1080, 0.1)
LANES = hl.get_jit_target_from_environment().natural_vector_size(hl.Float(32))
x, y, xo, yo, xi, yi = (hl.Var(name) for name in ["x", "y", "xo", "yo", "xi", "yi"])


def image(name, element, *extents):
    buffer = hl.Buffer(element, list(extents))
    pixels = np.asarray(buffer)
    values = np.random.default_rng(1).integers(1, 256, 65521, np.uint8)
    values = values / np.float32(256) if pixels.dtype.kind == "f" else values
    pixels.ravel("K")[:] = np.resize(values, pixels.size)
    param = hl.ImageParam(element, len(extents), name)
    param.set(buffer)
    return param


def all_inlined(out, bad):
    """A chain of stencils with no schedule."""
    src = image("photo", hl.Float(32), W + 8, H + 8)
    slope, smooth = hl.Func("slope"), hl.Func("smooth")
    window = [(i, j) for j in range(3) for i in range(3)]
    slope[x, y] = hl.abs(src[x + 2, y + 1] - src[x, y + 1]) + hl.abs(src[x + 1, y + 2] - src[x + 1, y])
    smooth[x, y] = sum(slope[x + i, y + j] for i, j in window) / 9
    out[x, y] = sum(smooth[x + 2 * i, y + 2 * j] for i, j in window) / 9
    if not bad:
        out.split(y, yo, yi, 40).parallel(yo).vectorize(x, LANES)
        for stage in slope, smooth:
            stage.compute_at(out, yo).vectorize(x, LANES)
    return locals()


def boundary_gather(out, bad):
    """An edge rule that is written by hand hides the steady state, so that every vector load is a gather."""
    src = image("bytes", hl.UInt(8), W, H)

    def fold(v, n):
        return hl.clamp(n - 1 - hl.i32(hl.abs(n - 1 - hl.i32(hl.abs(v)))), 0, n - 1)

    if bad:
        edge = hl.Func("edge")
        edge[x, y] = src[fold(x, W), fold(y, H)]
    else:
        edge = hl.BoundaryConditions.mirror_interior(src)
    taps = [hl.u16(edge[x + i, y + j]) for j in (-1, 0, 1) for i in (-1, 0, 1)]
    out[x, y] = hl.u8(sum(taps[1:], taps[0]) / 9)
    out.vectorize(x, 16).parallel(y, 8)
    return locals()


def bounds_query(out, bad):
    """No mistake, but nine bounds queries for each run."""
    src = image("angles", hl.Float(32), W, H)
    pixels = src.get()
    out[x, y] = hl.fast_exp(hl.fast_log(src[x, y]) / 3)
    out.vectorize(x, LANES).parallel(y, 8)

    def frame(result):
        for _ in range(9 if bad else 0):
            src.reset()
            out.infer_input_bounds(result)
        src.set(pixels)
        out.realize(result)

    return locals()


def box_sum(out, bad):
    """A wide box filter sums its whole window at each pixel."""
    taps = 41
    src = image("counts", hl.Int(32), W, H + taps)
    r, row = hl.RDom([(0, taps)], "r"), hl.RDom([(1, H - 1)], "row")
    if bad:
        out[x, y] = hl.sum(src[x, y + r.x], "window")
    else:
        out[x, y] = 0
        out[x, 0] += src[x, r.x]
        out[x, row.x] = out[x, row.x - 1] + src[x, row.x + taps - 1] - src[x, row.x - 1]
        out.update(0).vectorize(x, LANES)
        out.update(1).split(x, xo, xi, 64).reorder(xi, row.x, xo).vectorize(xi, LANES).parallel(xo)
    out.vectorize(x, LANES).parallel(y, 8)
    return locals()


def extern_stage(out, bad):
    """An extern stage, itself a pipeline, is called for each row of a stencil."""
    linear, curved = hl.ImageParam(hl.Float(32), 2, "linear"), hl.Func("curved")
    curved[x, y] = hl.pow(linear[x, y], 0.4375)
    curved.vectorize(x, LANES)
    aot = hl.get_jit_target_from_environment().without_feature(hl.TargetFeature.JIT)
    curved.compile_to_object("tone.o", [linear], "tone_curve", aot)
    subprocess.run(["cc", "-shared", "-o", "tone.so", "tone.o", "-lpthread", "-ldl"], check=True)
    library = ctypes.CDLL("./tone.so", ctypes.RTLD_GLOBAL)
    src = image("light", hl.Float(32), W, H + 4)
    toned = hl.Func("toned")
    toned.define_extern("tone_curve", [hl.ExternFuncArgument(src)], hl.Float(32), 2)
    out[x, y] = sum(toned[x, y + k] for k in range(5)) / 5
    out.split(y, yo, yi, 40).parallel(yo).vectorize(x, LANES)
    toned.compute_at(out, yi if bad else yo)
    return locals()


def inner_parallel(out, bad):
    """The parallel loop is an inner one, with tiny tasks."""
    src = image("levels", hl.Float(32), W, H)
    out[x, y] = src[x, y] * 1.5 + 0.25
    out.split(x, xo, xi, 64).vectorize(xi)
    out.parallel(xo) if bad else out.parallel(y, 32)
    return locals()


def jit_in_loop(out, bad):
    """The pipeline is defined anew for each frame."""
    src = image("squares", hl.Float(32), W, H)

    def define(func):
        func[x, y] = hl.sqrt(src[x, y]) * 0.875
        return func.vectorize(x, LANES).parallel(y, 16)

    define(out)

    def frame(result):
        (define(hl.Func("jit_in_loop")) if bad else out).realize(result)

    return locals()


def loop_order(out, bad):
    """Arrays are indexed by row and column as in C, so the vectors run against the storage order."""
    src = hl.ImageParam(hl.Float(32), 2, "matrix")
    pixels, result = image("rows", hl.Float(32), H, W).get(), hl.Buffer(hl.Float(32), [H, W])
    for buffer in pixels, result:
        buffer.transpose(0, 1)
    src.set(pixels)
    out[x, y] = src[x, y] * 1.5 + 0.25
    for buffer in src, out.output_buffer():
        buffer.dim(0).set_stride(hl.Expr())
        buffer.dim(1).set_stride(1)
    out.vectorize(x, 8).parallel(y, 16) if bad else out.reorder(y, x).vectorize(y, LANES).parallel(x, 16)
    return locals()


def sliding_lost(out, bad):
    """No window slides along a parallel loop."""
    src = image("scene", hl.Float(32), W, H + 4)
    tone = hl.Func("tone")
    tone[x, y] = hl.pow(src[x, y], 0.4375)
    out[x, y] = sum(tone[x, y + k] for k in range(5)) / 5
    out.vectorize(x, LANES)
    tone.vectorize(x, LANES)
    if bad:
        out.parallel(y)
        tone.compute_at(out, y)
    else:
        out.split(y, yo, yi, 30).parallel(yo)
        tone.store_at(out, yo).compute_at(out, yi)
    return locals()


def wrong_axis(out, bad):
    """A producer that is computed for each row is vectorized across rows."""
    edge = hl.BoundaryConditions.repeat_edge(image("gray", hl.UInt(8), W + 16, H + 16))
    down = hl.Func("down")
    down[x, y] = hl.u16(edge[x, y]) + hl.u16(edge[x, y + 1]) + hl.u16(edge[x, y + 2])
    out[x, y] = hl.u8((down[x, y] + down[x + 1, y] + down[x + 2, y]) / 9)
    out.split(y, yo, yi, 8).parallel(yo).vectorize(x, 4 * LANES)
    down.compute_at(out, yi if bad else yo)
    down.vectorize(y, 8) if bad else down.vectorize(x, 4 * LANES)
    return locals()


def through_memory(out, bad):
    """The first pass of a blur is far larger than any second cache."""
    result = hl.Buffer(hl.Float(32), [2 * W, 3 * H])
    src = image("large", hl.UInt(8), 2 * W + 2, 3 * H + 2)
    across = hl.Func("across")
    across[x, y] = hl.f32(src[x, y]) + hl.f32(src[x + 2, y])
    out[x, y] = across[x, y] + across[x, y + 2]
    out.split(y, yo, yi, 40).parallel(yo).vectorize(x, LANES)
    across.vectorize(x, LANES)
    across.compute_root().parallel(y) if bad else across.store_at(out, yo).compute_at(out, yi)
    return locals()


def branches_at_root(out, bad):
    """Every stage of two branches that share a producer is at the root, and the last of each could be inlined."""
    result = hl.Buffer(hl.Float(32), [W, 2 * H])
    src = image("shade", hl.UInt(8), W + 4, 2 * H + 4)
    base, wide, high, east, south = (hl.Func(name) for name in ["base", "wide", "high", "east", "south"])
    base[x, y] = hl.f32(src[x, y])
    wide[x, y], high[x, y] = base[x + 2, y] - base[x, y], base[x, y + 2] - base[x, y]
    east[x, y], south[x, y] = wide[x, y] + wide[x, y + 2], high[x, y] + high[x + 2, y]
    out[x, y] = east[x, y] * south[x, y]
    out.parallel(y, 8).vectorize(x, LANES)
    for stage in [base, wide, high, east, south] if bad else []:
        stage.compute_root().parallel(y).vectorize(x, LANES)
    return locals()


def pointwise_root(out, bad):
    """A pointwise stage has a buffer of its own."""
    result = hl.Buffer(hl.UInt(8), [2 * W, 3 * H])
    src = image("dim", hl.UInt(8), 2 * W, 3 * H)
    scaled = hl.Func("scaled")
    scaled[x, y] = hl.f32(src[x, y]) * 0.75
    out[x, y] = hl.u8(scaled[x, y] + 3)
    for stage in [scaled, out] if bad else [out]:
        stage.compute_root().parallel(y, 16).vectorize(x, 4 * LANES)
    return locals()


def serial_histogram(out, bad):
    """A histogram is counted on one thread."""
    result = hl.Buffer(hl.Int(32), [256])
    src = image("samples", hl.UInt(8), W, H)
    r = hl.RDom([(0, W), (0, H)], "pixel")
    bins = hl.Func("bins")
    bins[x] = 0
    bins[hl.i32(src[r.x, r.y])] += 1
    out[x] = bins[x] * x
    bins.compute_root()
    if not bad:
        strip, row = hl.RVar("strip"), hl.RVar("row")
        bins.update().split(r.y, strip, row, 30).rfactor(strip, y).compute_root().update().parallel(y)
    return {**locals(), "pixel": r}


def one_large_task(out, bad):
    """Of a parallel loop's two tasks, one has nearly all the rows."""
    src = image("depth", hl.Float(32), W, H)
    out[x, y] = hl.sqrt(hl.sqrt(src[x, y]))
    out.split(y, yo, yi, 1024 if bad else 8, hl.TailStrategy.GuardWithIf).parallel(yo).vectorize(x, LANES)
    return locals()


def heap_in_loop(out, bad):
    """A stencil whose width is a parameter gets a buffer from the heap for each vector."""
    src = image("mask", hl.Float(32), W + 8, H + 1)
    shift = hl.Param(hl.Int(32), "shift", 2)
    tall = hl.Func("tall")
    tall[x, y] = hl.max(src[x, y], src[x, y + 1])
    out[x, y] = tall[x, y] + tall[x + shift, y]
    out.split(y, yo, yi, 8).parallel(yo).vectorize(x, 4 * LANES)
    tall.compute_at(out, x if bad else yi).vectorize(x, LANES)
    return locals()


def bounce(out, bad):
    """A stage between two kernels is left on the host."""
    src = image("frame", hl.Float(32), W, H)
    doubled, on_host = hl.Func("doubled"), hl.Func("on_host")
    doubled[x, y] = 2 * src[x, y]
    on_host[x, y] = doubled[x, y] + doubled[W - 1 - x, y]
    out[x, y] = on_host[x, H - 1 - y]
    on_host.compute_root()
    for stage in doubled, out:
        stage.compute_root().gpu_tile(x, y, xi, yi, 64, 8)
    src.get().set_host_dirty()
    target = hl.Target("host-opencl")

    def frame(result):
        out.realize(result, target)
        result.copy_to_host()

    return locals()


def define(name):
    out = hl.Func(name)
    return {**globals()[name](out, mode != "good"), name: out}


class Case:
    def __init__(self, name, variables):
        out = variables[name]
        exec(fixes.get(name, ""), {**globals(), **variables})
        types = out.types() if hasattr(out, "types") else out.output_types()
        self.result = variables["result"] if "result" in variables else hl.Buffer(types[0], [W, H])
        self.frame = variables.get("frame", out.realize)
        out.compile_jit(variables.get("target", hl.get_jit_target_from_environment()))
        self.runs, self.seconds = 0, 0.0

    def run(self):
        start = time.monotonic()
        self.frame(self.result)
        self.seconds += time.monotonic() - start
        self.runs += 1

    def sample(self):
        """By the processors' time, which gives as many samples on a busy machine as on an idle one."""
        until = time.process_time() + SECONDS
        while self.runs < 4 or time.process_time() < until:
            self.run()
        return self.seconds

    def results(self):
        return {"runs": self.runs, "sum": float(np.asarray(self.result).sum(dtype=np.float64))}


mode = sys.argv[1]
fixes = {} if mode in ("bad", "good") else json.loads(Path(mode).read_text())
# Halide numbers the Vars that it makes itself, and fixes name them. So all are made before any fix makes more.
defined = {name: define(name) for name in sys.argv[2:]}
cases = {name: Case(name, variables) for name, variables in defined.items() if name in (fixes or defined)}
# A finding must save 5% of the costliest pipeline's time on the clock, so the others catch up with the slowest.
longest = max(case.sample() for case in cases.values())
for case in cases.values():
    while case.seconds < 0.75 * longest:
        case.run()
Path("results.json").write_text(json.dumps({name: case.results() for name, case in cases.items()}))
