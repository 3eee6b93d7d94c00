"""Loops over frames of one JIT pipeline, and prints a checksum of each. The arguments are the count and some variants."""

import sys
import time
import zlib

import halide as hl
import numpy as np

frames, variants = int(sys.argv[1]), set(sys.argv[2:])
x, y = hl.Var("x"), hl.Var("y")
image = hl.ImageParam(hl.Float(32), 2, "an_input_whose_name_is_too_long_for_a_string_to_hold_it_in_its_own_bytes")
gain = hl.Param(hl.Float(32), "gain", 1.0)
scaled, smooth = hl.Func("scaled"), hl.Func("smooth")
scaled[x, y] = image[x, y] * gain
smooth[x, y] = scaled[x, y] + scaled[x + 1, y]
scaled.compute_at(smooth, y)
smooth.parallel(y)
pipeline = hl.Pipeline(smooth)
target = hl.Target("host") if "own-target" in variants else hl.get_jit_target_from_environment()
pipeline.compile_jit(target)
run = pipeline.compile_to_callable([image, gain], target) if "callable" in variants else None
if run:
    del pipeline, smooth, scaled

for frame in range(1, frames + 1):
    pixels = np.arange(17 * 8, dtype=np.float32).reshape(8, 17) + frame
    if "nan" in variants:
        pixels[3, 5] = np.nan
    source, result = hl.Buffer(hl.Float(32), [17, 8]), hl.Buffer(hl.Float(32), [16, 8])
    np.asarray(source).ravel("K")[:] = pixels.ravel()
    if run:
        run(source, float(frame), result)
    else:
        image.set(source)
        gain.set(float(frame))
        pipeline.realize(result, target)
    print(frame, zlib.crc32(np.asarray(result).ravel("K").tobytes()), flush=True)
    if "slow" in variants:
        time.sleep(0.02)
