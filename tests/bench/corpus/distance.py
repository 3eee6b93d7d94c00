"""A distance between two images. The mistake: the sum is vectorized, but left on one thread."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, image, run, size, x, xi, y

CAUSE = "serial"
W, H = size(2560), size(1536)
a, b = image("a", hl.Float(32), W, H), image("b", hl.Float(32), W, H)
r = hl.RDom([(0, W), (0, H)], "r")
error, total, mean = hl.Func("error"), hl.Func("total"), hl.Func("mean")
error[x, y] = a[x, y] - b[x, y]
total[x] = 0.0
total[x] += hl.floor(4 * hl.sqrt(hl.abs(error[r.x, r.y])))  # Whole numbers sum alike in any order.
mean[x] = total[x] / (W * H)


def naive() -> None:
    pass


def in_partial_sums() -> hl.Func:
    strip, row, step, lane = (hl.RVar(name) for name in ["strip", "row", "step", "lane"])
    total.compute_root().update().split(r.y, strip, row, 64).split(r.x, step, lane, 4 * FLOATS)
    partial = total.update().rfactor([(lane, xi), (strip, y)])
    partial.compute_root().reorder_storage(xi, y, x).vectorize(xi).update().vectorize(xi)
    return partial


def mistaken() -> None:
    in_partial_sums()


def expert() -> None:
    in_partial_sums().update().parallel(y)


run(globals(), mean, hl.Buffer(hl.Float(32), [1]))
