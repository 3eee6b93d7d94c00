"""Compiles the pipelines of main.c into the working folder, each with its .stmt and its listing."""

import halide as hl

Output = getattr(hl, "OutputFileType", None) or hl.Output
x, y, inner = hl.Var("x"), hl.Var("y"), hl.Var("inner")


def write(name, func, arguments, *features):
    target = hl.Target("-".join(["host", "no_runtime", *features]))
    stem = name.split("::")[-1]
    files = {Output.object: f"{stem}.o", Output.stmt: f"{stem}.stmt", Output.assembly: f"{stem}.s"}
    func.compile_to(files, arguments, name, target)


def weigh():
    """It has arguments of both kinds on the stack, and its result depends on each."""
    types = [hl.Int(8), hl.UInt(16), hl.Float(32), hl.Bool(), *[hl.Int(64)] * 3, *[hl.Float(64)] * 9]
    scalars = [hl.Param(kind, f"p{i}") for i, kind in enumerate(types)]
    picture = hl.ImageParam(hl.Float(32), 2, "picture")
    roots, weighed = hl.Func("roots"), hl.Func("weighed")
    roots[x, y] = hl.sqrt(picture[x, y])
    weights = sum(hl.f32(scalar) * (i + 1) for i, scalar in enumerate(scalars))
    weighed[x, y] = roots[x, y] + roots[x + 1, y] + weights
    weighed.split(y, y, inner, 64).parallel(y)
    roots.compute_at(weighed, y)
    write("weigh", weighed, [*scalars, picture])


def ramp(name, output, *features):
    func = hl.Func(output)
    func[x, y] = hl.f32(x + y)
    if "no_asserts" in features:
        func.parallel(y)
    write(name, func, [], *features)


weigh()
ramp("serial", "steps")
ramp("lean", "rows", "no_asserts")
ramp("space::mangled", "cells", "c_plus_plus_name_mangling")
