"""A JIT pipeline whose time is mostly in one Func's calls of libm. The argument says how it is run."""

import os
import signal
import sys
import time

import halide as hl

x, y = hl.Var("x"), hl.Var("y")


def define():
    wave, total = hl.Func("wave"), hl.Func("total")
    r = hl.RDom([(0, 4)], "r")
    wave[x, y] = hl.f64(0)
    wave[x, y] += hl.sin(hl.f64(x * y + r.x))
    total[x, y] = wave[x, y] + wave[x + 1, y]
    wave.compute_root().update().parallel(y)
    return total


how, pipeline = sys.argv[1], define()
pipeline.compile_jit()
runs, until = 0, time.process_time() + (0.5 if how == "again" else 0.05)
while time.process_time() < until:
    pipeline.realize([255, 64])
    runs += 1
if how == "again":
    define().realize([255, 64])
    runs += 1
print(runs, flush=True)
if how == "crash":
    os.kill(os.getpid(), signal.SIGSEGV)
while how == "forever":
    pipeline.realize([255, 64])
    time.sleep(0.01)
