"""Different pipelines of one name are kept apart, and the same pipeline stays one."""

import shlex
from pathlib import Path

import reference
from deployments import by_hlive
from harness import PROGRAMS, PYTHON, hlive, hlive_json, run

DEFINE = """
import sys
import halide as hl

x, f = hl.Var("x"), hl.Func("f")
f[x] = x * int(sys.argv[1])
"""


def rows(recording):
    listed = hlive_json("stats", "-t", recording)
    return {row["pipeline"]: (row["stores"], row["redundant_stores"], row["max_value"]) for row in listed}


def test_jit_pipelines_of_several_processes():
    script = DEFINE + "f.realize([4])"
    commands = "; ".join(shlex.join([PYTHON, "-c", script, factor]) for factor in "2373")
    hlive("record", "--measure", "-o", "out.hlive", "--", "sh", "-c", commands)
    # Alone, the second pipeline's second run stores again what its first did.
    assert rows("out.hlive") == {"f": (4, 0, 6), "f#2": (8, 4, 9), "f#3": (4, 0, 21)}
    report = hlive_json("report", "out.hlive")
    assert [row["time_ns"] for row in report["funcs"]] == [None] * 3
    assert any("cannot tell pipelines of one name apart" in note for note in report["notes"])


def test_libraries_with_one_runtime_between_them():
    generate = """
target = hl.Target("host-trace_all")
f.compile_to_object(f"{sys.argv[1]}.o", [], "kernel", target.with_feature(hl.TargetFeature.NoRuntime))
hl.compile_standalone_runtime("runtime.o", target) if sys.argv[1] == "2" else None
"""
    for factor in "23":
        run(PYTHON, "-c", DEFINE + generate, factor)
    run("cc", "-shared", "runtime.o", "-o", "libruntime.so")
    for factor in "23":
        run("cc", "-shared", f"{factor}.o", "-L.", "-lruntime", "-Wl,-rpath,$ORIGIN", "-o", f"{factor}.so")
    host = """
import ctypes, _ctypes, struct, sys

data, shape = ctypes.create_string_buffer(16), ctypes.create_string_buffer(struct.pack("4i", 0, 4, 1, 0))
buffer = struct.pack("4Q2BHi2Q", 0, 0, ctypes.addressof(data), 0, 0, 32, 1, 1, ctypes.addressof(shape), 0)
runtime = ctypes.CDLL("./libruntime.so")
for name in sys.argv[1:]:
    library = ctypes.CDLL(f"./{name}.so")
    assert library.kernel(ctypes.create_string_buffer(buffer)) == 0
    _ctypes.dlclose(library._handle)  # The next is likely to take its place.
"""
    hlive("record", "-o", "out.hlive", "--", PYTHON, "-c", host, "2", "3", "3")
    assert rows("out.hlive") == {"kernel": (4, 0, 6), "kernel#2": (8, 4, 9)}
    hlive("convert", "out.hlive", "out.hltrace")
    assert rows("out.hltrace") == rows("out.hlive")


def test_untraced_kernels_in_libraries_like_pytorchs_show_their_runs():
    generate = """
import sys
import halide as hl

x, out = hl.Var("x"), hl.Func("out")
numbers = [hl.Param(hl.Int(32), f"i{n}") for n in range(9)] + [hl.Param(hl.Float(32), f"f{n}") for n in range(10)]
out[x] = x * int(sys.argv[1]) + sum(hl.cast(hl.Int(32), number) * weight for weight, number in enumerate(numbers, 1))
out.parallel(x).compile_to_object("kernel.o", numbers, "halide_kernel", hl.Target("host-no_runtime"))
hl.compile_standalone_runtime("runtime.o", hl.Target("host")) if sys.argv[1] == "2" else None
"""
    Path("glue.c").write_text(f"""
#include <HalideRuntime.h>
int halide_kernel({"int, " * 9}{"float, " * 10}halide_buffer_t *);
int last_value(void) {{
    int values[4];
    halide_dimension_t shape = {{0, 4, 1}};
    halide_buffer_t buffer = {{.host = (uint8_t *)values, .type = {{0, 32, 1}}, .dimensions = 1, .dim = &shape}};
    return halide_kernel({", ".join(map(str, range(19)))}, &buffer) ? -1 : values[3];
}}
""")
    include = (PROGRAMS / "deploy" / "halide_include.txt").read_text()
    for factor in "23":
        run(PYTHON, "-c", generate, factor)
        run("cc", "-shared", "runtime.o", "-o", "libruntime.so")
        link = ["-L.", "-lruntime", "-Wl,-rpath,$ORIGIN"]
        run("cc", "-shared", "-fPIC", f"-I{include}", "glue.c", "kernel.o", *link, "-o", f"{factor}.so")
    host = "import ctypes\nprint(*(ctypes.CDLL(f'./{name}.so').last_value() for name in '233'))"
    output, packets = by_hlive(PYTHON, "-c", host)
    weighted = sum(number * (number + 1) for number in range(19))
    assert output.split() == [str(weighted + 3 * factor) for factor in (2, 3, 3)]
    begins = [(p.kind, p.func, [s.func for s in stack]) for p, stack in reference.with_stacks(packets) if not p.is_end]
    names = ["halide_kernel", "halide_kernel#2", "halide_kernel#2"]
    assert [func for kind, func, _ in begins if kind == "begin_pipeline"] == names
    assert [runs for kind, _, runs in begins if kind != "begin_pipeline"] == [
        [name] for name in names for _ in range(4)
    ]
    assert reference.faults(packets) == []
