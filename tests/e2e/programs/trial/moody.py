"""Runs a pipeline with the extern stage of moody_stage.c, on an input in shared memory that it then wipes."""

import ctypes
import mmap
import os
import sys

import halide as hl
import numpy

library = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
ctypes.c_int.in_dll(library, "moody_log").value = os.open("by-descriptor", os.O_WRONLY | os.O_CREAT)
with open("by-mapping", "w+b") as file:
    file.truncate(4)
    calls = mmap.mmap(file.fileno(), 4)
ctypes.c_void_p.in_dll(library, "moody_calls").value = ctypes.addressof(ctypes.c_int.from_buffer(calls))

x, y = hl.Var("x"), hl.Var("y")
# This starts Halide's threads, which a fork does not have.
early = hl.Func("early")
early[x] = x
early.parallel(x).realize([64])

pixels = numpy.frombuffer(mmap.mmap(-1, 64 * 64), numpy.uint8).reshape(64, 64)
pixels[:] = numpy.arange(1, 65)[:, None]
given = hl.Buffer(pixels.T if hl.Buffer(pixels).dim(0).stride() != 1 else pixels)
source, moody, out = hl.Func("source"), hl.Func("moody"), hl.Func("out")
source[x, y] = given[x, y]
moody.define_extern("moody_stage", [hl.ExternFuncArgument(source)], hl.UInt(8), 2)
out[x, y] = moody[x, y] * 2
source.compute_root()
moody.compute_root()
print("sum", numpy.asarray(out.realize([64, 64])).sum())
pixels[:] = 0
try:
    os.wait()
except ChildProcessError:
    sys.exit(3)  # As it should be: it has started no child.
