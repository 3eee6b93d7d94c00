"""A Lanczos reduction to 3/8 of the size. The mistake: the weights are worked out anew at each pixel."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, c, image, run, size, x, y

CAUSE = "inlining"
W, H, TAPS = size(768), size(432), 12
src = image("src", hl.Float(32), W * 8 // 3 + 2 * TAPS, H * 8 // 3 + TAPS, 3)
k, r = hl.Var("k"), hl.RDom([(0, TAPS)], "r")
weight, tall, wide, out = (hl.Func(name) for name in ["weight", "tall", "wide", "out"])
angle = (k - TAPS / 2 + 0.53125 - hl.f32(x * 8 % 3) / 3) * 1.1875
weight[x, k] = 0.75 * hl.sin(angle) * hl.sin(angle / 2) / (angle * angle)
tall[x, y, c] = 0.0
tall[x, y, c] += weight[y, r.x] * src[x, y * 8 / 3 + r.x, c]
wide[x, y, c] = 0.0
wide[x, y, c] += weight[x, r.x] * tall[x * 8 / 3 + r.x, y, c]
out[x, y, c] = hl.clamp(wide[x, y, c], 0.0, 1.0)


def naive() -> None:
    tall.compute_root()


def mistaken() -> None:
    out.reorder(x, c, y).parallel(y).vectorize(x, FLOATS)
    tall.compute_at(out, y).vectorize(x, FLOATS).update().reorder(x, r.x).vectorize(x, FLOATS)
    wide.compute_at(out, x).vectorize(x).update().vectorize(x)


def expert() -> None:
    weight.compute_root().vectorize(x, FLOATS)
    out.reorder(x, c, y).parallel(y, 8).vectorize(x, FLOATS)
    tall.compute_at(out, c).vectorize(x, FLOATS).update().vectorize(x, FLOATS).unroll(r.x)
    wide.compute_at(out, x).vectorize(x).update().vectorize(x).unroll(r.x)


run(globals(), out, hl.Buffer(hl.Float(32), [W, H, 3]))
