"""Pipelines for which schedules can be tried."""

import halide as hl
import numpy

x, y = hl.Var("x"), hl.Var("y")
noise = numpy.random.default_rng(1).random((130, 130), numpy.float32)

# Called on a small input first. It has parameters, a Tuple and an update.
image, gain = hl.ImageParam(hl.Float(32), 2, "image"), hl.Param(hl.Float(32), "gain", 1.5)
r = hl.RDom([(0, 3)], "r")
root, rows, both = hl.Func("root"), hl.Func("rows"), hl.Func("both")
root[x, y] = hl.sqrt(image[x, y]) * gain
rows[x, y] = 0.0
rows[x, y] += root[x + r.x, y]
both[x, y] = (rows[x, y] + rows[x, y + 1], hl.u8(x + y))
root.compute_root()
image.set(hl.Buffer(noise.T if hl.Buffer(noise).dim(0).stride() != 1 else noise))
for side in (4, 128, 128):
    both.realize([side, side])

# A sum of floats, with a schedule that no directive can undo.
every = hl.RDom([(0, 128), (0, 128)], "every")
total = hl.Func("total")
total[x] = 0.0
total[x] += image[every.x, every.y]
total.update(0).unroll(every.x, 2)
total.realize([1])

# It reads what its output holds.
grows = hl.Func("grows")
grows[x] = hl.undef(hl.Int(32))
grows[x] += x
grows.realize(hl.Buffer(numpy.ones(100, numpy.int32)))

# Defined again and again.
for step in range(2, 5):
    again = hl.Func("again")
    again[x] = x * step
    again.realize([16])
