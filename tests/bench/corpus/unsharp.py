"""An unsharp mask in colour. The mistake: a sliding window is lost to a parallel loop over single rows."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, c, image, run, size, x, y, yi, yo

CAUSE = "recompute"
W, H = size(1920), size(1080)
src = image("src", hl.Float(32), W + 6, H + 6, 3)
light, blur_y, blur_x, ratio, sharp = (hl.Func(name) for name in ["light", "blur_y", "blur_x", "ratio", "sharp"])
TAPS = [weight / 64 for weight in (1, 6, 15, 20, 15, 6, 1)]
light[x, y] = hl.sqrt(0.25 * src[x, y, 0] + 0.625 * src[x, y, 1] + 0.125 * src[x, y, 2] + 0.0625)
blur_y[x, y] = sum(weight * light[x, y + k] for k, weight in enumerate(TAPS))
blur_x[x, y] = sum(weight * blur_y[x + k, y] for k, weight in enumerate(TAPS))
ratio[x, y] = (2 * light[x + 3, y + 3] - blur_x[x, y]) / light[x + 3, y + 3]
sharp[x, y, c] = ratio[x, y] * src[x + 3, y + 3, c]


def naive() -> None:
    pass


def mistaken() -> None:
    sharp.reorder(x, c, y).parallel(y).vectorize(x, FLOATS)
    for stage in light, blur_y, ratio:
        stage.compute_at(sharp, y).vectorize(x, FLOATS)


def expert() -> None:
    sharp.split(y, yo, yi, 60).reorder(x, c, yi, yo).parallel(yo).vectorize(x, FLOATS)
    light.store_at(sharp, yo)
    for stage in light, blur_y, ratio:
        stage.compute_at(sharp, yi).vectorize(x, FLOATS)


run(globals(), sharp, hl.Buffer(hl.Float(32), [W, H, 3]))
