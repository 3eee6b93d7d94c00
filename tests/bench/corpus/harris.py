"""Harris's corner response. The mistake: every stage is left inlined."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, image, run, size, x, y, yi, yo

CAUSE = "inlining"
W, H = size(1536), size(2560)
src = image("src", hl.Float(32), W + 4, H + 4, 3)
gray, dx, dy, dxx, dyy, dxy = (hl.Func(name) for name in ["gray", "dx", "dy", "dxx", "dyy", "dxy"])
sxx, syy, sxy, corner = (hl.Func(name) for name in ["sxx", "syy", "sxy", "corner"])
SOBEL = [(0, 0.125), (1, 0.25), (2, 0.125)]
gray[x, y] = 0.3125 * src[x, y, 0] + 0.5625 * src[x, y, 1] + 0.125 * src[x, y, 2]
dx[x, y] = sum(weight * (gray[x + 2, y + k] - gray[x, y + k]) for k, weight in SOBEL)
dy[x, y] = sum(weight * (gray[x + k, y + 2] - gray[x + k, y]) for k, weight in SOBEL)
dxx[x, y] = dx[x, y] * dx[x, y]
dyy[x, y] = dy[x, y] * dy[x, y]
dxy[x, y] = dx[x, y] * dy[x, y]
for total, product in (sxx, dxx), (syy, dyy), (sxy, dxy):
    total[x, y] = sum(product[x + i, y + j] for j in range(3) for i in range(3))
trace = sxx[x, y] + syy[x, y]
corner[x, y] = sxx[x, y] * syy[x, y] - sxy[x, y] * sxy[x, y] - 0.046875 * trace * trace


def naive() -> None:
    pass


def mistaken() -> None:
    corner.parallel(y, 32).vectorize(x, FLOATS)


def expert() -> None:
    corner.split(y, yo, yi, 32).parallel(yo).vectorize(x, FLOATS)
    for stage in gray, dx, dy:
        stage.store_at(corner, yo).compute_at(corner, yi).vectorize(x, FLOATS)


run(globals(), corner, hl.Buffer(hl.Float(32), [W, H]))
