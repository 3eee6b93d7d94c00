"""--measure reads this Halide's own profiler, for any target, and counts only true runs."""

import json
import re
from pathlib import Path

import pytest
from harness import HALIDE_VERSION, PIP_PYTHON, PYTHON, hlive

RUNS, SIZE = 4, 512
SCRIPT = f"""
import sys
import halide as hl

queries, targets = int(sys.argv[1]), [hl.Target(name) for name in sys.argv[2:]]
x, y = hl.Var("x"), hl.Var("y")
source, waves, out = hl.ImageParam(hl.Float(32), 2, "source"), hl.Func("waves"), hl.Func("out")
waves[x, y] = hl.sin(source[x, y] + x) + hl.tanh(y * 0.01)
out[x, y] = waves[x, y] * 2
waves.compute_root()
for run in range({RUNS}):
    for query in range(queries):
        source.reset()
        out.infer_input_bounds([{SIZE}, {SIZE}], *targets)
    pixels = hl.Buffer(hl.Float(32), [{SIZE}, {SIZE}])
    pixels.fill(1)
    source.set(pixels)
    out.realize([{SIZE}, {SIZE}], *targets)
    print("frame", run, end=" ")
"""


@pytest.mark.parametrize("target", [(), ("host",)], ids=["default", "own-target"])
@pytest.mark.parametrize("queries", [0, 9])
def test_time_and_allocations_are_those_of_a_true_run(queries, target):
    hlive(
        "record", "--trace=realizations", "--measure", "-o", "out.hlive", "--", PYTHON, "-c", SCRIPT, queries, *target
    )
    report = json.loads(hlive("report", "--json", "out.hlive").stdout)
    waves = next(row for row in report["funcs"] if row["name"] == "waves")
    assert waves["allocations"] == pytest.approx(1)
    assert waves["allocated_bytes"] == pytest.approx(4 * SIZE * SIZE, rel=0.01)
    printed = sum(map(float, re.findall(r"total time: ([\d.]+) ms", Path("out.hlive.profile").read_text())))
    assert printed > 0 and report["totals"]["time_ns"] == pytest.approx(printed * 1e6 / RUNS, rel=0.01)


def test_a_func_that_the_program_traces_itself_prints_nothing_into_the_profile():
    script = SCRIPT.replace("waves.compute_root()", "waves.compute_root().trace_realizations()")
    hlive("record", "--trace=realizations", "--measure", "-o", "out.hlive", "--", PYTHON, "-c", script, 0)
    profile = Path("out.hlive.profile").read_text()
    assert "total time" in profile and "realization" not in profile


WORKERS = """
import multiprocessing.pool, sys
import halide as hl

def work(name):
    x, y, out = hl.Var("x"), hl.Var("y"), hl.Func(name)
    out[x, y] = hl.sin(x + 0.5 * y)
    for _ in range(40):
        out.realize([512, 512], *map(hl.Target, sys.argv[2:]))

with getattr(multiprocessing.pool, sys.argv[1])(3) as pool:
    pool.map(work, "abc", 1)
"""


@pytest.mark.parametrize(("pool", "target"), [("ThreadPool", ()), ("ThreadPool", ("host",)), ("Pool", ("host",))])
def test_every_run_of_threads_and_of_worker_processes_is_measured(pool, target):
    # Halide 14's profiler follows only one pipeline at a time.
    program = [PIP_PYTHON if pool == "ThreadPool" else PYTHON, "-c", WORKERS, pool, *target]
    hlive("record", "--trace=realizations", "--measure", "-o", "out.hlive", "--", *program)
    report = json.loads(hlive("report", "--json", "out.hlive").stdout)
    assert sorted(row["name"] for row in report["funcs"] if row["time_ns"]) == ["a", "b", "c"]
    runs = sum(map(int, re.findall(r" runs: (\d+)", Path("out.hlive.profile").read_text())))
    assert runs == 120 * (2 if pool == "Pool" and HALIDE_VERSION == 14 else 1)  # There, bounds queries count.


def test_a_failure_in_the_measured_run_is_shown():
    script = "import os, sys; 'profile' in os.environ['HL_JIT_TARGET'] and sys.exit('out of luck')"
    assert "out of luck" in hlive("record", "--measure", "-o", "out.hlive", "--", PYTHON, "-c", script, status=1).stderr
