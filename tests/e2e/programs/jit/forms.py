"""One small blur, through each way in which Python compiles and runs a pipeline. Usage: forms.py FORM [TARGET]

In TARGET, "env" stands for the target of the environment.
"""

import sys
from pathlib import Path

import halide as hl
import numpy

SIZE = [32, 32]
form = sys.argv[1]
targets = [hl.Target(name.replace("env", str(hl.get_jit_target_from_environment()))) for name in sys.argv[2:]]
x, y, yo, yi = (hl.Var(name) for name in ("x", "y", "yo", "yi"))


def define(sums):
    ramp = hl.Func("ramp")
    ramp[x, y] = x * 37 + y * 101
    sums[x, y] = ramp[x, y] + ramp[x + 1, y]
    if form == "async":
        ramp.store_root().compute_at(sums, y).async_()
    elif form == "gpu":
        ramp.compute_at(sums, x).gpu_threads(x)
        sums.gpu_tile(x, y, x, y, hl.Var("xi"), yi, 8, 8)
    elif form == "gpu-root":
        sums.gpu_tile(x, y, x, y, hl.Var("xi"), yi, 8, 8)
    elif not form.startswith("auto:"):
        sums.split(y, yo, yi, 8).parallel(yo).vectorize(x, 4)
        ramp.compute_at(sums, yo)
    return sums


def call(function):
    out = hl.Buffer(hl.Int(32), SIZE)
    function(out)
    return out


def by_generator():
    @hl.generator(name="summer")
    class Summer:
        sums = hl.OutputBuffer(hl.Int(32), 2)

        def generate(self):
            define(self.sums)

    with hl.GeneratorContext(*targets or [hl.get_jit_target_from_environment()]):
        return call(Summer().compile_to_callable())


def by_pipeline():
    sums = define(hl.Func("sums"))
    pipeline = hl.Pipeline(sums)
    if form == "callable":
        return call(pipeline.compile_to_callable([], *targets))
    if form == "compile_jit":
        pipeline.compile_jit(*targets)
        return pipeline.realize(SIZE)
    if form.startswith("stmt:"):
        getattr(sums, f"compile_to_{form.removeprefix('stmt:')}_stmt")("sums.stmt", [])
    if form.startswith("auto:"):
        name = form.removeprefix("auto:")
        sums.set_estimates([(0, extent) for extent in SIZE])
        hl.load_plugin(str(next(Path(hl.install_dir()).glob(f"lib*/libautoschedule_{name.lower()}.so"))))
        pipeline.apply_autoscheduler(hl.get_host_target(), hl.AutoschedulerParams(name))
    return pipeline.realize(SIZE, *targets)


result = by_generator() if form == "generator" else by_pipeline()
result.copy_to_host()
print(numpy.array(result).sum())
