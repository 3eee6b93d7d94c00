"""A GPU schedule's launches and copies, on OpenCL through PoCL."""

import json
from pathlib import Path

from harness import PYTHON, ROOT, hlive, run
from test_perfetto import imported_slices

SCRIPT = ROOT / "tests" / "e2e" / "programs" / "jit" / "gpu.py"
RUNS, ELEMENTS = 3, 64 * 64
HOST = """
import ctypes, struct

library = ctypes.CDLL("./bounce.so")
shape = ctypes.create_string_buffer(struct.pack("8i", 0, 64, 1, 0, 0, 64, 64, 0))

def buffer(data, flags, code, bits):
    fields = 0, 0, ctypes.addressof(data), flags, code, bits, 1, 2, ctypes.addressof(shape), 0
    return ctypes.create_string_buffer(struct.pack("4Q2BHi2Q", *fields))

for _ in range(3):
    pixels, result = (ctypes.c_int32 * 4096)(*[3] * 4096), (ctypes.c_uint8 * 4096)()
    source, out = buffer(pixels, 1, 0, 32), buffer(result, 0, 1, 8)
    assert library.bounce(source, out) == library.halide_copy_to_host(None, out) == 0
print(sum(result))
"""


def profile(*program):
    result = hlive("profile", "--json", "-o", "gpu.hlive", "--", *program)
    assert str(7 * ELEMENTS) in result.stderr.split()
    (pipeline,) = json.loads(result.stdout)["pipelines"]
    assert pipeline["runs"] == RUNS and all(work["time_ns"] > 0 for work in pipeline["gpu"])
    found = sorted(
        (work["kind"], "doubled" in (work["name"] or ""), work["count"] / RUNS, work["bytes"] / RUNS / ELEMENTS)
        for work in pipeline["gpu"]
        if work["kind"] != "wait"
    )
    # Each way, one buffer of 32-bit elements, and then one of 16 bits up and one of 8 bits down.
    assert found == [
        ("copy_to_device", False, 2, 4 + 2),
        ("copy_to_host", False, 2, 4 + 1),
        ("kernel", False, 1, 2 + 1),
        ("kernel", True, 1, 4 + 4),
    ]


def test_a_jit_pipelines_launches_and_copies_are_named_spans_with_their_bytes():
    profile(PYTHON, SCRIPT, "host-opencl")
    imported_slices("gpu.hlive")
    events = json.loads(Path("x.json").read_text())["traceEvents"]
    launches = [event for event in events if "kernel_doubled" in event.get("name", "")]
    assert [event["args"]["bytes"] for event in launches] == [8 * ELEMENTS] * RUNS


def test_so_are_those_of_an_aot_pipeline():
    run(PYTHON, SCRIPT, "host-opencl", "bounce.o")
    run("cc", "-shared", "bounce.o", "-o", "bounce.so")
    profile(PYTHON, "-c", HOST)
