"""A matrix multiply. The mistake: each step of the sum loads and stores its one accumulator."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, image, run, size, x, xi, xo, y, yi, yo

CAUSE = "register_reuse"
N = size(768)
a, b = image("a", hl.Float(32), N, N), image("b", hl.Float(32), N, N)
k = hl.RDom([(0, N)], "k")
product, out = hl.Func("product"), hl.Func("out")
product[x, y] = 0.0
product[x, y] += a[k.x, y] * b[x, k.x]
out[x, y] = product[x, y]


def naive() -> None:
    pass


def mistaken() -> None:
    out.parallel(y, 8).vectorize(x, FLOATS)
    product.compute_at(out, y).vectorize(x, FLOATS)
    product.update().reorder(x, k.x).vectorize(x, FLOATS)


def expert() -> None:
    vectors = 4 if FLOATS == 16 else 3  # As many accumulators as the registers hold.
    out.tile(x, y, xo, yo, xi, yi, vectors * FLOATS, 4).reorder(xi, yi, yo, xo).parallel(xo)
    out.vectorize(xi, FLOATS).unroll(xi).unroll(yi)
    product.compute_at(out, yo).vectorize(x, FLOATS).unroll(x).unroll(y)
    product.update().reorder(x, y, k.x).vectorize(x, FLOATS).unroll(x).unroll(y)


run(globals(), out, hl.Buffer(hl.Float(32), [N, N]))
