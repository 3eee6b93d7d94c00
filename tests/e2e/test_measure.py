"""--measure samples a run of its own, or else reads Halide's profiler, for any target, and counts only true runs."""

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


# A pipeline that traces itself is not sampled, so it is left to Halide's profiler.
SELF_TRACING = SCRIPT.replace("waves.compute_root()", "waves.compute_root().trace_realizations()")


def measure(script, *arguments):
    hlive("record", "--trace=realizations", "--measure", "-o", "out.hlive", "--", PYTHON, "-c", script, *arguments)
    report = json.loads(hlive("report", "--json", "out.hlive").stdout)
    waves = next(row for row in report["funcs"] if row["name"] == "waves")
    assert waves["allocations"] == pytest.approx(1)
    assert waves["allocated_bytes"] == pytest.approx(4 * SIZE * SIZE, rel=0.01)
    return report, waves


def test_the_sampled_times_are_of_warm_runs_and_lie_in_the_recording():
    report, waves = measure(SCRIPT, 9, "host")
    measured = report["measured"]
    assert measured["runs"] >= RUNS - 1 and measured["cold_ns"] > 0
    assert measured["min_ns"] <= measured["low_ns"] <= measured["time_ns"] <= measured["high_ns"] <= measured["max_ns"]
    assert report["totals"]["time_ns"] == measured["time_ns"] and waves["time_share"] > 0.7
    assert "warm runs" in hlive("report", "out.hlive").stdout

    # Only the file that --profile takes lies beside it, and no copy of the recording needs that.
    hlive("convert", "out.hlive", "copy.hlive")
    assert json.loads(hlive("report", "--json", "copy.hlive").stdout)["measured"] == measured
    hlive("convert", "out.hlive", "copy.hltrace")
    given = json.loads(hlive("report", "--json", "copy.hltrace", "--profile", "out.hlive.profile").stdout)
    assert given["measured"] == measured


@pytest.mark.parametrize("target", [(), ("host",)], ids=["default", "own-target"])
@pytest.mark.parametrize("queries", [0, 9])
def test_halides_profiler_gives_the_time_and_allocations_of_a_true_run(queries, target):
    report, _ = measure(SELF_TRACING, queries, *target)
    profile = Path("out.hlive.profile").read_text()
    printed = sum(map(float, re.findall(r"total time: ([\d.]+) ms", profile)))
    assert printed > 0 and report["totals"]["time_ns"] == pytest.approx(printed * 1e6 / RUNS, rel=0.01)
    assert "realization" not in profile and report["measured"]["min_ns"] is None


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
def test_halides_profiler_measures_every_run_of_threads_and_of_worker_processes(pool, target):
    script = WORKERS.replace("    for _ in", "    out.trace_realizations()\n    for _ in")
    # Halide 14's profiler follows only one pipeline at a time.
    program = [PIP_PYTHON if pool == "ThreadPool" else PYTHON, "-c", script, pool, *target]
    hlive("record", "--trace=realizations", "--measure", "-o", "out.hlive", "--", *program)
    report = json.loads(hlive("report", "--json", "out.hlive").stdout)
    assert sorted(row["name"] for row in report["funcs"] if row["time_ns"]) == ["a", "b", "c"]
    runs = sum(map(int, re.findall(r" runs: (\d+)", Path("out.hlive.profile").read_text())))
    assert runs == 120 * (2 if pool == "Pool" and HALIDE_VERSION == 14 else 1)  # There, bounds queries count.


@pytest.mark.parametrize("pool", ["ThreadPool", "Pool"])
def test_the_sampler_measures_every_run_of_threads_and_of_worker_processes(pool):
    hlive("record", "--trace=realizations", "--measure", "-o", "out.hlive", "--", PYTHON, "-c", WORKERS, pool)
    pipelines = json.loads(Path("out.hlive.profile").read_text())["pipelines"]
    assert sorted((pipeline["name"], pipeline["runs"]) for pipeline in pipelines) == [("a", 40), ("b", 40), ("c", 40)]


@pytest.mark.parametrize("condition", ["'profile' in target", "'trace' not in target"], ids=["profiler", "sampler"])
def test_a_failure_in_the_measured_run_is_shown(condition):
    script = f"import os, sys; target = os.getenv('HL_JIT_TARGET', ''); {condition} and sys.exit('out of luck')"
    assert "out of luck" in hlive("record", "--measure", "-o", "out.hlive", "--", PYTHON, "-c", script, status=1).stderr
