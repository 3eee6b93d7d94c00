"""A dilation whose width is a parameter. The mistake: each vector's few inputs get a buffer from the heap."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, image, run, size, x, y, yi, yo

CAUSE = "allocation"
W, H = size(3840), size(2176)
src = image("src", hl.UInt(8), W + 8, H + 2)
width = hl.Param(hl.Int(32), "width", 3)
r = hl.RDom([(0, width)], "r")
tall, wide, out = hl.Func("tall"), hl.Func("wide"), hl.Func("out")
tall[x, y] = hl.max(src[x, y], src[x, y + 1], src[x, y + 2])
wide[x, y] = hl.u8(0)
wide[x, y] = hl.max(wide[x, y], tall[x + r.x, y])
out[x, y] = wide[x, y] - src[x + 1, y + 1]


def naive() -> None:
    pass


def with_tall_at(level: hl.Var) -> None:
    out.split(y, yo, yi, 16).parallel(yo).vectorize(x, 4 * FLOATS)
    wide.compute_at(out, x).vectorize(x).update().vectorize(x)
    tall.compute_at(out, level).vectorize(x, 4 * FLOATS)


def mistaken() -> None:
    with_tall_at(x)


def expert() -> None:
    with_tall_at(yi)


run(globals(), out, hl.Buffer(hl.UInt(8), [W, H]))
