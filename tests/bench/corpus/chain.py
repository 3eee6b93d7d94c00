"""A chain of six 3x3 stencils. The mistake: the tiles are so small that their borders cost more than they do."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, image, run, size, x, xi, xo, y, yi, yo

CAUSE = "recompute"
W, H, DEPTH = size(2560), size(1536), 6
src = image("src", hl.UInt(16), W + 2 * DEPTH, H + 2 * DEPTH)
stages = [hl.Func(f"stage{number}") for number in range(DEPTH)]
for source, stage in zip([src, *stages], stages):
    stage[x, y] = sum((i + 3 * j + 1) * source[x + i, y + j] for j in range(3) for i in range(3)) >> 5
out = stages[-1]


def naive() -> None:
    for stage in stages:
        stage.compute_root()


def mistaken() -> None:
    out.tile(x, y, xo, yo, xi, yi, 4 * FLOATS, 2).parallel(yo).vectorize(xi, 2 * FLOATS)
    for stage in stages[:-1]:
        stage.compute_at(out, xo).vectorize(x, 2 * FLOATS)


def expert() -> None:
    out.split(y, yo, yi, 96).parallel(yo).vectorize(x, 2 * FLOATS)
    for stage in stages[:-1]:
        stage.store_at(out, yo).compute_at(out, yi).vectorize(x, 2 * FLOATS)


run(globals(), out, hl.Buffer(hl.UInt(16), [W, H]))
