"""A separable 3x3 blur of a large image. The mistake: the first pass goes through memory whole."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, image, run, size, x, y, yi, yo

CAUSE = "locality"
W, H = size(6144), size(4096)
src = image("src", hl.UInt(16), W + 2, H + 2)
blur_x, blur_y = hl.Func("blur_x"), hl.Func("blur_y")
blur_x[x, y] = (src[x, y] + src[x + 1, y] + src[x + 2, y]) / 3
blur_y[x, y] = (blur_x[x, y] + blur_x[x, y + 1] + blur_x[x, y + 2]) / 3


def naive() -> None:
    blur_x.compute_root()


def mistaken() -> None:
    blur_y.parallel(y, 32).vectorize(x, 2 * FLOATS)
    blur_x.compute_root().parallel(y, 32).vectorize(x, 2 * FLOATS)


def expert() -> None:
    blur_y.split(y, yo, yi, 32).parallel(yo).vectorize(x, 2 * FLOATS)
    blur_x.store_at(blur_y, yo).compute_at(blur_y, yi).vectorize(x, 2 * FLOATS)


run(globals(), blur_y, hl.Buffer(hl.UInt(16), [W, H]))
