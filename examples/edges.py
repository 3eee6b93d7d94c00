"""The tutorial's edge detector, on ten frames of 3840x2160: hlive profile -- python3 examples/edges.py [tuned]"""

import sys

import halide as hl  # type: ignore[import]
import numpy as np

WIDTH, HEIGHT, MARGIN = 3840, 2160, 6
frame = hl.ImageParam(hl.UInt(8), 3, "frame")
x, y = hl.Var("x"), hl.Var("y")
gray, rows, smooth, edges = (hl.Func(name) for name in ["gray", "rows", "smooth", "edges"])

TAPS = list(enumerate([1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16]))
gray[x, y] = (hl.f32(frame[x, y, 0]) + 2 * hl.f32(frame[x, y, 1]) + hl.f32(frame[x, y, 2])) / 4
rows[x, y] = sum(weight * gray[x + i, y] for i, weight in TAPS)
smooth[x, y] = sum(weight * rows[x, y + i] for i, weight in TAPS)
across, down = smooth[x + 2, y + 1] - smooth[x, y + 1], smooth[x + 1, y + 2] - smooth[x + 1, y]
edges[x, y] = hl.sqrt(across * across + down * down)

edges.vectorize(x, 8)  # A first try.

if sys.argv[1:] == ["tuned"]:  # What `hlive tune` printed.
    yo = hl.Var("yo")
    yi = hl.Var("yi")
    edges.split(y, yo, yi, 128).parallel(yo)
    rows.store_at(edges, yo).compute_at(edges, yi).vectorize(x, 32)
    smooth.store_at(edges, yo).compute_at(edges, yi).vectorize(x, 16)
    gray.store_at(edges, yo).compute_at(edges, yi).vectorize(x, 16)

pixels, result = hl.Buffer(hl.UInt(8), [WIDTH + MARGIN, HEIGHT + MARGIN, 3]), hl.Buffer(hl.Float(32), [WIDTH, HEIGHT])
view = np.asarray(pixels)
view[:] = np.random.default_rng(1).integers(0, 256, view.shape, np.uint8)
frame.set(pixels)
for _ in range(10):
    edges.realize(result)
