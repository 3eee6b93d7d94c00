"""A pipeline that goes to the GPU, back to the host and to the GPU again. Usage: gpu.py TARGET [OBJECT]

It makes RUNS runs and prints the output's sum, or else compiles the pipeline to that file.
"""

import sys

import halide as hl
import numpy as np

RUNS, SIZE = 3, 64
x, y, xi, yi = (hl.Var(name) for name in ("x", "y", "xi", "yi"))
source = hl.ImageParam(hl.Int(32), 2, "source")
doubled, on_host, out = (hl.Func(name) for name in ("doubled", "on_host", "out"))
doubled[x, y] = 2 * source[x, y]
on_host[x, y] = hl.i16(doubled[x, y] + 1)
out[x, y] = hl.u8(on_host[x, y])
on_host.compute_root()
for func in doubled, out:
    func.compute_root().gpu_tile(x, y, xi, yi, 8, 8)

target = hl.Target(sys.argv[1])
if sys.argv[2:]:
    out.compile_to_object(sys.argv[2], [source], "bounce", target)
    sys.exit()
for _ in range(RUNS):
    pixels = hl.Buffer(hl.Int(32), [SIZE, SIZE])
    pixels.fill(3)
    source.set(pixels)
    result = out.realize([SIZE, SIZE], target)
    result.copy_to_host()
print(np.asarray(result).sum())
