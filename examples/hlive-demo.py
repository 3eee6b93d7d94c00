"""The program behind `hlive demo` for a Halide from pip: an ordinary JIT program that knows nothing of hlive.

Usage: hlive-demo.py SCHEDULE WIDTHxHEIGHT [--time]. It is the twin of demo.cpp and pipelines.cpp; change them together.
"""

from __future__ import annotations

import sys
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import halide as hl  # type: ignore[import]

try:
    import numpy as np
except ImportError:
    sys.exit("hlive: the demo needs NumPy: pip install numpy, or apt install python3-numpy")

MARGIN = 4  # The blur's input is this much wider and higher than its output.
LANES = ROWS_A_TASK = 16
x, y, c = hl.Var("x"), hl.Var("y"), hl.Var("c")


def taps(at: Callable[[int], hl.Expr]) -> hl.Expr:
    return at(0) + 4 * at(1) + 6 * at(2) + 4 * at(3) + at(4)


def autoschedule(output: hl.Func) -> None:
    plugin = "libautoschedule_adams2019.so"
    if hasattr(hl, "AutoschedulerParams"):
        hl.load_plugin(str(next(Path(hl.__file__).parent.glob(f"lib*/{plugin}"), plugin)))
        hl.Pipeline(output).apply_autoscheduler(hl.get_host_target(), hl.AutoschedulerParams("Adams2019"))
    elif path := next(Path("/usr/lib").glob(f"*/halide14/{plugin}"), None):
        hl.load_plugin(str(path))
        hl.Pipeline(output).auto_schedule("Adams2019", hl.get_host_target())
    else:
        sys.exit("hlive: Halide 14's autoschedulers are missing: apt install libhalide14-0-dev")


def blur(source: hl.ImageParam, schedule: str, width: int, height: int) -> hl.Func:
    """A 5x5 binomial blur in two stages."""
    blur_x, blur_y = hl.Func("blur_x"), hl.Func("blur_y")
    blur_x[x, y, c] = taps(lambda i: hl.u16(source[x + i, y, c]))
    blur_y[x, y, c] = hl.u8(taps(lambda i: blur_x[x, y + i, c]) / 256)
    if schedule == "auto":
        source.set_estimates([(0, width + MARGIN), (0, height + MARGIN), (0, 3)])
        blur_y.set_estimates([(0, width), (0, height), (0, 3)])
        autoschedule(blur_y)
        return blur_y

    # All three channels of a pixel together, so that the picture fills in once, in colour.
    blur_y.bound(c, 0, 3).reorder(c, x, y)
    if schedule == "root":
        blur_x.compute_root().reorder(c, x, y)
    elif schedule == "sliding":
        blur_x.store_root().compute_at(blur_y, y).reorder(c, x, y)
    elif schedule == "tiled":
        blur_y.tile(x, y, hl.Var("xi"), hl.Var("yi"), 32, 32)
        blur_x.compute_at(blur_y, x).reorder(c, x, y)
    elif schedule == "root-parallel":
        blur_y.vectorize(x, LANES).parallel(y, ROWS_A_TASK)
        blur_x.compute_root().reorder(c, x, y).vectorize(x, LANES).parallel(y, ROWS_A_TASK)
    elif schedule == "parallel":
        strip = hl.Var("strip")
        blur_y.split(y, strip, y, ROWS_A_TASK).parallel(strip).vectorize(x, LANES)
        blur_x.store_at(blur_y, strip).compute_at(blur_y, y).vectorize(x, LANES)
    elif schedule != "inline":
        sys.exit(f"hlive: the demo has no schedule {schedule}")
    return blur_y


def stage(name: str, level: int, value: hl.Expr) -> hl.Func:
    f = hl.Func(f"{name}_{level}")
    f[x, y, c] = value
    # Rounding up alone would compute the last lanes from uninitialized memory, which shows as NaNs.
    f.compute_root().align_extent(x, LANES).vectorize(x, LANES, hl.TailStrategy.RoundUp)
    return f.parallel(y, ROWS_A_TASK, hl.TailStrategy.GuardWithIf) if level < 3 else f


def smooth(at: Callable[[int], hl.Expr]) -> hl.Expr:
    return taps(lambda i: at(i - 2)) / 16


def between(position: hl.Var, at: Callable[[hl.Expr], hl.Expr]) -> hl.Expr:
    """Cubic interpolation at half of `position`."""
    left, odd = position / 2, hl.f32(position % 2)
    return at(left) * (1 - odd * 7 / 16) + (9 * at(left + 1) - at(left - 1) - at(left + 2)) * odd / 16


def enlarge(name: str, level: int, small: hl.Func) -> hl.Expr:
    wide = stage(name, level, between(x, lambda i: small[i, y, c]))
    return between(y, lambda i: wide[x, i, c])


def pyramid(source: hl.ImageParam, width: int, height: int, levels: int = 8) -> hl.Func:
    """Local contrast enhancement on a Laplacian pyramid."""

    def within(at: hl.Var, extent: int, level: int) -> hl.Expr:
        """Each level repeats its own edges, or the margins would double with every level."""
        return hl.clamp(at, 0, (extent - 1) >> level)

    def shrink(level: int, large: hl.Func) -> hl.Func:
        narrow = stage("down_x", level, smooth(lambda i: large[2 * within(x, width, level) + i, y, c]))
        return stage("gauss", level, smooth(lambda i: narrow[x, 2 * within(y, height, level) + i, c]))

    def merge(level: int, coarser: hl.Func) -> hl.Func:
        detail = stage("detail", level, gauss[level][x, y, c] - enlarge("gauss_up", level, gauss[level + 1]))
        energy = stage("energy", level, smooth(lambda i: hl.abs(detail[x + i, y, c])))
        gain = 1 + hl.f32(0.02) / (hl.f32(0.03) + smooth(lambda i: energy[x, y + i, c]))
        return stage("merged", level, enlarge("merged_up", level, coarser) + gain * detail[x, y, c])

    gauss = [stage("gauss", 0, hl.f32(source[within(x, width, 0), within(y, height, 0), c]) / 255)]
    for level in range(1, levels):
        gauss.append(shrink(level, gauss[-1]))
    merged = gauss[-1]
    for level in reversed(range(levels - 1)):
        merged = merge(level, merged)
    enhanced = hl.Func("enhanced")
    enhanced[x, y, c] = hl.u8(hl.clamp(merged[x, y, c], 0, 1) * 255)
    # Known sizes make every bound a constant, which cuts the time to compile severalfold.
    enhanced.bound(x, 0, width).bound(y, 0, height).bound(c, 0, 3)
    return enhanced.vectorize(x, LANES).parallel(y, ROWS_A_TASK)


def mix(start: Any, end: Sequence[int], share: Any) -> Any:
    return start + np.subtract(end, start) * share


def landscape(u: Any, v: float) -> Any:
    """The colours of one row. `u`, a column vector, and `v` are in picture heights, from the top left."""
    shore = 0.7
    if v > shore:
        ripple = np.sin(v * 150 + 2 * np.sin(u * 19))
        return mix(landscape(u + 0.012 * ripple, shore - 1.6 * (v - shore)), (15, 70, 125), 0.45 + 0.15 * ripple)
    forest = v > 0.62 - 0.07 * abs(np.fmod(u * 22 + 2, 2) - 1) - 0.03 * np.sin(u * 5)
    mountain = v > 0.24 + 0.26 * abs(np.fmod(u * 2.3 + 2.2, 2) - 1) + 0.02 * np.sin(u * 31)
    snow = v < 0.33 + 0.02 * np.sin(u * 70)
    sun = np.hypot(u - 0.78, v - 0.27) < 0.13
    slope = np.where(snow, (245, 240, 250), mix((130, 85, 170), (45, 40, 110), v))
    sky = np.where(sun, (255, 232, 120), mix((40, 95, 200), (255, 135, 80), min(1.0, v / 0.45)))
    return np.where(forest, (18, 92, 66), np.where(mountain, slope, sky))


def picture(width: int, height: int) -> hl.Buffer:
    """A landscape with hard edges and fine detail, so that a blur shows."""
    result = hl.Buffer(hl.UInt(8), [width, height, 3])
    pixels = np.asarray(result)
    # Halide 14 shows NumPy the axes as x, y, c, and later releases as c, y, x.
    pixels = pixels if pixels.strides[0] == 1 else pixels.T
    u = np.arange(width).reshape(width, 1) / height
    for row in range(height):
        pixels[:, row] = landscape(u, row / height)
    return result


def main(schedule: str, size: str, *options: str) -> None:
    width, height = map(int, size.split("x"))
    source = hl.ImageParam(hl.UInt(8), 3, "input")
    margin = 0 if schedule == "pyramid" else MARGIN
    source.set(picture(width + margin, height + margin))
    output = pyramid(source, width, height) if schedule == "pyramid" else blur(source, schedule, width, height)
    result = hl.Buffer(hl.UInt(8), [width, height, 3])
    # Halide 14 takes AMD's Zen 4 and 5 for Sapphire Rapids, and then uses instructions that they lack.
    target = hl.get_jit_target_from_environment().without_feature(hl.TargetFeature.AVX512_SapphireRapids)
    # Halide's profiler takes a sample a millisecond, so one run tells it little.
    for _ in range(31 if target.has_feature(hl.TargetFeature.Profile) else 1):
        output.realize(result, target)
    if "--time" in options:
        print(f"{1000 * min(timeit.repeat(lambda: output.realize(result, target), repeat=10, number=1)):.3f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
