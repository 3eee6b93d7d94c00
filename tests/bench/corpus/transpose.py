"""A transpose. The mistake: whole rows of the output are whole columns of the input."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, image, run, size, wrap, x, xi, xo, y, yi, yo

CAUSE = "storage_order"
N = size(2048)
src = image("src", hl.Float(32), N, N)
block, out = hl.Func("block"), hl.Func("out")
block[x, y] = src[x, y]
out[x, y] = block[y, x]


def naive() -> None:
    pass


def mistaken() -> None:
    out.parallel(y, 16).vectorize(x, FLOATS)


def expert() -> None:
    xii, yii = hl.Var("xii"), hl.Var("yii")
    out.tile(x, y, xo, yo, xi, yi, 64, 64).parallel(yo).tile(xi, yi, xii, yii, 8, 8).vectorize(xii).unroll(yii)
    block.compute_at(out, xo).vectorize(x, FLOATS)
    wrap(block, out).reorder_storage(y, x).compute_at(out, xi).vectorize(x).unroll(y)


run(globals(), out, hl.Buffer(hl.Float(32), [N, N]))
