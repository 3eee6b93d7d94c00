"""Takes the steps that its arguments name, on small untraced pipelines. Each prints a line."""

import hashlib
import os
import sys
from pathlib import Path

import halide as hl
import numpy

x, y = hl.Var("x"), hl.Var("y")
pixels = numpy.linspace(0, 1, 257 * 256, dtype=numpy.float32)
source = hl.ImageParam(hl.Float(32), 1, "source")
source.set(hl.Buffer(pixels))
root, out = hl.Func("root"), hl.Func("out")
root[x, y] = hl.sqrt(source[x + y * 256])
out[x, y] = root[x, y] * 0.375 + hl.exp(root[x + 1, y])
root.compute_root()
out.parallel(y, 64).vectorize(x, 4)
ramp = hl.Func("ramp")
ramp[x] = x * 3
callables = []


def digest(buffer):
    return hashlib.sha256(numpy.array(buffer).tobytes()).hexdigest()


def run():
    return digest(out.realize([256, 256]))


def query():
    source.reset()
    out.infer_input_bounds([256, 256])
    source.set(hl.Buffer(pixels))


def fail():
    try:
        out.realize([256, 1024])
    except getattr(hl, "HalideError", RuntimeError) as error:
        return error


def serial():
    return digest(ramp.realize([8]))


def traced():
    inner, outer = hl.Func("inner"), hl.Func("outer")
    inner[x] = x
    outer[x] = inner[x]
    inner.compute_root().trace_stores()
    return digest(outer.realize([2]))


def call():
    """Through a Callable, which outlives its Pipeline."""
    if not callables:
        twice = hl.Func("twice")
        twice[x] = x * 2
        callables.append(twice.compile_to_callable([]))
    callables[0](result := hl.Buffer(hl.Int(32), [8]))
    return digest(result)


def forget():
    """Whether the memory of a pipeline's input goes with the pipeline."""

    def mapped():
        return int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")

    large, first = hl.Buffer(hl.UInt(8), [1 << 29]), hl.Func("first")
    first[x] = large[x]
    first.realize([1])
    before = mapped()
    del large, first
    return before - mapped() > 1 << 28


def fork():
    if not (child := os.fork()):
        serial()  # Halide's thread pool does not survive a fork.
        os._exit(0)
    return os.waitpid(child, 0)[1]


def wait():
    print("waiting", flush=True)
    sys.stdin.readline()


def names():
    """Those that Halide gives out next."""
    out.compile_to_lowered_stmt("next.stmt", [source])
    return hl.Func().name(), hl.Var().name(), hashlib.sha256(Path("next.stmt").read_bytes()).hexdigest()


for step in sys.argv[1:]:
    print(step, globals()[step](), flush=True)
