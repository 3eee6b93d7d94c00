"""A 3x3 convolution layer with a ReLU. The mistake: the pure stage is vectorized, and the update forgotten."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, c, image, run, size, x, xi, xo, y

CAUSE = "scalar"
W, H, CHANNELS = size(80, 8), size(64, 8), 64
src = image("src", hl.Float(32), CHANNELS, W + 2, H + 2)
weights = image("weights", hl.Float(32), CHANNELS, CHANNELS, 3, 3)
bias = image("bias", hl.Float(32), CHANNELS)
r = hl.RDom([(0, CHANNELS), (0, 3), (0, 3)], "r")
conv, relu = hl.Func("conv"), hl.Func("relu")
conv[c, x, y] = bias[c]
conv[c, x, y] += weights[c, r.x, r.y, r.z] * src[r.x, x + r.y, y + r.z]
relu[c, x, y] = hl.max(conv[c, x, y], 0.0)


def naive() -> None:
    pass


def mistaken() -> None:
    relu.parallel(y).vectorize(c, FLOATS)
    conv.compute_at(relu, y).vectorize(c, FLOATS)


def expert() -> None:
    co, ci = hl.Var("co"), hl.Var("ci")
    relu.tile(c, x, co, xo, ci, xi, 4 * FLOATS if FLOATS == 16 else 2 * FLOATS, 5).parallel(y)
    relu.vectorize(ci, FLOATS).unroll(ci).unroll(xi)
    conv.compute_at(relu, co).vectorize(c, FLOATS).unroll(c).unroll(x)
    conv.update().reorder(c, x, r.x, r.y, r.z).vectorize(c, FLOATS).unroll(c).unroll(x)


run(globals(), relu, hl.Buffer(hl.Float(32), [CHANNELS, W, H]))
