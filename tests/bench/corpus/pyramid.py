"""Detail enhancement by a pyramid of four levels. The mistake: only the output is vectorized."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, image, run, size, x, y, yi, yo

CAUSE = "scalar"
W, H, LEVELS = size(2560), size(1536), 4
src = image("src", hl.Float(32), W, H)
edge = hl.Func("edge")
edge[x, y] = src[hl.clamp(hl.likely(x), 0, W - 1), hl.clamp(hl.likely(y), 0, H - 1)]
rows, downs, wides, ups = (
    [hl.Func(f"{name}{level}") for level in range(LEVELS)] for name in ["rows", "down", "wide", "up"]
)
sources = [edge, *downs]
for source, row, down in zip(sources, rows, downs):
    row[x, y] = (source[x, 2 * y - 1] + 2 * source[x, 2 * y] + source[x, 2 * y + 1]) / 4
    down[x, y] = (row[2 * x - 1, y] + 2 * row[2 * x, y] + row[2 * x + 1, y]) / 4
coarse = downs[-1]
for source, wide, up in reversed(list(zip(sources, wides, ups))):
    wide[x, y] = (coarse[x / 2, y] + coarse[(x + 1) / 2, y]) / 2
    up[x, y] = 1.25 * source[x, y] - (wide[x, y / 2] + wide[x, (y + 1) / 2]) / 8
    coarse = up
out = ups[0]


def naive() -> None:
    for stage in downs + ups:
        stage.compute_root()


def mistaken() -> None:
    for stage in downs + ups:
        stage.compute_root().split(y, yo, yi, 16).parallel(yo)
    for row, down, wide, up in zip(rows, downs, wides, ups):
        row.compute_at(down, yi)
        wide.compute_at(up, yo)
    out.vectorize(x, FLOATS)


def expert() -> None:
    for stage in downs + ups:
        stage.compute_root().split(y, yo, yi, 16).parallel(yo).vectorize(x, FLOATS)
    for row, down, wide, up in zip(rows, downs, wides, ups):
        row.compute_at(down, yi).vectorize(x, FLOATS)
        wide.store_at(up, yo).compute_at(up, yi).align_bounds(x, 2).vectorize(x, 2 * FLOATS)


out.bound(x, 0, W)
run(globals(), out, hl.Buffer(hl.Float(32), [W, H]))
