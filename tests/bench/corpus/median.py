"""A 3x3 median of bytes. The mistake: vectors of eight, which suit floats, fill a fraction of a register."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, image, run, size, x, y

CAUSE = "narrow_vectors"
W, H = size(3840), size(2176)
src = image("src", hl.UInt(8), W + 2, H + 2)
low, middle, high, out = (hl.Func(name) for name in ["low", "middle", "high", "out"])


def mid(first: hl.Expr, second: hl.Expr, third: hl.Expr) -> hl.Expr:
    return hl.max(hl.min(first, second), hl.min(hl.max(first, second), third))


column = [src[x, y + j] for j in range(3)]
low[x, y], middle[x, y], high[x, y] = hl.min(*column), mid(*column), hl.max(*column)
lows, middles, highs = ([stage[x + i, y] for i in range(3)] for stage in (low, middle, high))
out[x, y] = mid(hl.max(*lows), mid(*middles), hl.min(*highs))


def naive() -> None:
    pass


def mistaken() -> None:
    out.parallel(y, 16).vectorize(x, 8)


def expert() -> None:
    out.parallel(y, 16).vectorize(x, 4 * FLOATS)


run(globals(), out, hl.Buffer(hl.UInt(8), [W, H]))
