"""A tone curve. The mistake: the parallel loop is the one just around the vectors."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, image, run, size, x, y

CAUSE = "fine_tasks"
W, H = size(1920), size(1088)
src = image("src", hl.Float(32), W, H)
linear, out = hl.Func("linear"), hl.Func("out")
linear[x, y] = 4 * src[x, y] * src[x, y]
out[x, y] = hl.sqrt(linear[x, y] / (1 + linear[x, y]))


def naive() -> None:
    pass


def mistaken() -> None:
    out.vectorize(x, FLOATS).parallel(x)


def expert() -> None:
    out.vectorize(x, FLOATS).parallel(y, 32)


run(globals(), out, hl.Buffer(hl.Float(32), [W, H]))
