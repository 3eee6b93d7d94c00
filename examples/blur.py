"""A small blur to try hlive on: hlive run -- python3 examples/blur.py [breadth-first | fused | sliding | tiled]"""

import sys

import halide as hl  # type: ignore[import]

x, y, xo, yo, xi, yi = (hl.Var(name) for name in "x y xo yo xi yi".split())
rings, blur_x, blur_y = hl.Func("rings"), hl.Func("blur_x"), hl.Func("blur_y")

rings[x, y] = hl.cast(hl.Float(32), ((x - 96) * (x - 96) + (y - 64) * (y - 64)) / 400 % 2)
blur_x[x, y] = (rings[x - 1, y] + rings[x, y] + rings[x + 1, y]) / 3
blur_y[x, y] = (blur_x[x, y - 1] + blur_x[x, y] + blur_x[x, y + 1]) / 3

rings.compute_root().vectorize(x, 8)
schedule = sys.argv[1] if sys.argv[1:] else "breadth-first"
if schedule == "breadth-first":
    blur_x.compute_root()
elif schedule == "fused":
    blur_x.compute_at(blur_y, x)
elif schedule == "sliding":
    blur_x.store_root().compute_at(blur_y, y)
elif schedule == "tiled":
    blur_y.tile(x, y, xo, yo, xi, yi, 32, 32).vectorize(xi, 8).parallel(yo)
    blur_x.compute_at(blur_y, xo).vectorize(x, 8)
else:
    sys.exit(__doc__)

blur_y.realize([192, 128])
