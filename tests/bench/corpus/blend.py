"""Two layers blended and graded. The mistake: each pointwise stage has a buffer of its own."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, c, image, run, size, x, y

CAUSE = "needless_buffer"
W, H = size(1920), size(1088)
front, back = image("front", hl.UInt(8), W, H, 4), image("back", hl.UInt(8), W, H, 3)
near, far, mixed, graded, out = (hl.Func(name) for name in ["near", "far", "mixed", "graded", "out"])
near[x, y, c] = hl.f32(front[x, y, c]) * hl.f32(front[x, y, 3])
far[x, y, c] = hl.f32(back[x, y, c]) * (255 - hl.f32(front[x, y, 3]))
mixed[x, y, c] = (near[x, y, c] + far[x, y, c]) / 65536
graded[x, y, c] = mixed[x, y, c] * (1.5 - mixed[x, y, c] / 2)
out[x, y, c] = hl.u8(graded[x, y, c] * 255)


def naive() -> None:
    for stage in near, far, mixed, graded:
        stage.compute_root()


def mistaken() -> None:
    for stage in near, far, mixed, graded, out:
        stage.compute_root().reorder(x, c, y).parallel(y, 16).vectorize(x, 2 * FLOATS)


def expert() -> None:
    out.reorder(x, c, y).parallel(y, 16).vectorize(x, 2 * FLOATS)


run(globals(), out, hl.Buffer(hl.UInt(8), [W, H, 3]))
