"""The curve that equalizes a histogram. The mistake: the counting is left on one thread."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, image, run, size, x, y

CAUSE = "serial"
W, H = size(6144), size(4096)
src = image("src", hl.UInt(8), W, H)
r, bins = hl.RDom([(0, W), (0, H)], "r"), hl.RDom([(1, 255)], "bins")
counts, below, curve = hl.Func("counts"), hl.Func("below"), hl.Func("curve")
counts[x] = 0
counts[hl.i32(src[r.x, r.y])] += 1
below[x] = counts[x]
below[bins.x] = below[bins.x - 1] + counts[bins.x]
curve[x] = hl.u8(hl.f32(below[x]) * hl.f32(255) / (W * H))


def naive() -> None:
    counts.compute_root()
    below.compute_root()


def mistaken() -> None:
    counts.compute_root().vectorize(x, FLOATS)
    below.compute_root()
    curve.vectorize(x, FLOATS).parallel(x, 4)


def expert() -> None:
    counts.compute_root().vectorize(x, FLOATS)
    below.compute_root()
    strip, row = hl.RVar("strip"), hl.RVar("row")
    partial = counts.update().split(r.y, strip, row, 64).rfactor(strip, y)
    partial.compute_root().vectorize(x, FLOATS).update().parallel(y).unroll(r.x, 4)
    counts.update().vectorize(x, FLOATS)


run(globals(), curve, hl.Buffer(hl.UInt(8), [256]))
