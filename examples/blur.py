"""A small blur to try hlive on: hlive run -- python3 examples/blur.py [tiled]"""

import sys

import halide as hl  # type: ignore[import]

x, y, xo, yo, xi, yi = (hl.Var(name) for name in "x y xo yo xi yi".split())
rings, blur_x, blur_y = hl.Func("rings"), hl.Func("blur_x"), hl.Func("blur_y")

rings[x, y] = hl.cast(hl.Float(32), ((x - 96) * (x - 96) + (y - 64) * (y - 64)) / 400 % 2)
blur_x[x, y] = (rings[x - 1, y] + rings[x, y] + rings[x + 1, y]) / 3
blur_y[x, y] = (blur_x[x, y - 1] + blur_x[x, y] + blur_x[x, y + 1]) / 3

rings.compute_root().vectorize(x, 8)
if sys.argv[1:] == ["tiled"]:
    blur_y.tile(x, y, xo, yo, xi, yi, 32, 32).vectorize(xi, 8).parallel(yo)
    blur_x.compute_at(blur_y, xo).vectorize(x, 8)
else:
    blur_x.compute_root()

blur_y.realize([192, 128])
