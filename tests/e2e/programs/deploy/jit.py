"""The same steps from Python, with "import" and "load:LIBRARY" among them."""

import ctypes
import sys

SIZE = 32
compiled = {}


def define():
    x, y, yo, yi = (hl.Var(n) for n in ("x", "y", "yo", "yi"))
    ramp, sums = hl.Func("ramp"), hl.Func("sums")
    ramp[x, y] = x * 37 + y * 101
    sums[x, y] = ramp[x, y] + ramp[x + 1, y]
    sums.split(y, yo, yi, 8).parallel(yo)
    ramp.compute_at(sums, yo)
    return hl.Pipeline(sums)


for step in sys.argv[1:]:
    if step == "import":
        import halide as hl
    elif step.startswith("load:"):
        shim = ctypes.CDLL(step[len("load:") :])
    elif step == "hook":
        assert shim.hlive_hook() & 1
    elif step == "wait:read":
        print("waiting", flush=True)
        sys.stdin.read(1)
    else:
        if step not in compiled:
            compiled[step] = define()
        out = compiled[step].realize([SIZE, SIZE])
        print(step, sum(out[i % SIZE, i // SIZE] * (i + 1) for i in range(SIZE * SIZE)))
