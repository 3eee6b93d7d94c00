"""A JIT pipeline whose code makes no call, so that only its statement tells it from AOT code."""

import halide as hl

x, y, curve = hl.Var("x"), hl.Var("y"), hl.Func("curve")
curve[x, y] = hl.exp(hl.f32(x + y) / 1000)
curve.realize([64, 64])
