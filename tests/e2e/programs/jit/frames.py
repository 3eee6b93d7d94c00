"""Loops over frames of one JIT pipeline, and prints the sum of each. It takes their number and then variants."""

import sys
import time

import halide as hl
import numpy as np

frames, variants = int(sys.argv[1]), set(sys.argv[2:])
width, height = (512, 256) if "large" in variants else (16, 8)
x, y = hl.Var("x"), hl.Var("y")
image = hl.ImageParam(hl.Float(32), 2, "image_" + "with_a_long_name" * 4 if "long-name" in variants else "image")
gain = hl.Param(hl.Float(32), "gain", 1.0)
scaled, smooth = hl.Func("scaled"), hl.Func("smooth")
scaled[x, y] = image[x, y] * gain
smooth[x, y] = scaled[x, y] + scaled[x + 1, y]
scaled.compute_at(smooth, y)
smooth.parallel(y)
pipeline = hl.Pipeline(smooth)
target = hl.Target("host") if "own-target" in variants else hl.get_jit_target_from_environment()
call = pipeline.compile_to_callable([image, gain], target) if "callable" in variants else None
if call:
    scaled.compute_root()
    del pipeline, smooth, scaled

for frame in range(1, frames + 1):
    source, result = hl.Buffer(hl.Float(32), [width + 1, height]), hl.Buffer(hl.Float(32), [width, height])
    source.fill(100.0 + frame)
    if "nan" in variants:
        source[5, 3] = float("nan")
    if call:
        call(source, float(frame), result)
    else:
        image.set(source)
        gain.set(float(frame))
        pipeline.realize(result, target)
    print(frame, np.asarray(result).sum(dtype=np.float64), flush=True)
    if "step" in variants and not sys.stdin.readline():
        break
    time.sleep(0.02 if "slow" in variants else 0)
