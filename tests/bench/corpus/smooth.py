"""A recursive filter down each column and back up. The mistake: one task has nearly all of the columns."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, image, run, size, x, xi, xo, y

CAUSE = "few_tasks"
W, H = size(2048), size(1024)
src = image("src", hl.Float(32), W, H)
r = hl.RDom([(1, H - 1)], "r")
task, strip = hl.Var("task"), hl.Var("strip")
scan, out = hl.Func("scan"), hl.Func("out")
scan[x, y] = hl.sqrt(src[x, y])
scan[x, r.x] = 0.75 * scan[x, r.x - 1] + 0.25 * scan[x, r.x]
scan[x, H - 1 - r.x] = 0.75 * scan[x, H - r.x] + 0.25 * scan[x, H - 1 - r.x]
out[x, y] = scan[x, y] * scan[x, y]


def naive() -> None:
    scan.compute_root()


def in_strips(width: int) -> None:
    out.split(x, xo, xi, 4 * FLOATS).split(xo, task, strip, width // (4 * FLOATS), hl.TailStrategy.GuardWithIf)
    out.reorder(xi, y, strip, task).parallel(task).vectorize(xi)
    scan.compute_at(out, strip).vectorize(x)
    for update in range(2):
        scan.update(update).vectorize(x)


def mistaken() -> None:
    in_strips(1920)


def expert() -> None:
    in_strips(128)


run(globals(), out, hl.Buffer(hl.Float(32), [W, H]))
