"""`hlive profile`, and what the other commands make of its recordings."""

import json
import os
import re
import signal
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import FIXTURES, HLIVE, PYTHON, ROOT, hlive, hlive_json
from test_perfetto import imported_slices
from test_python import python

COSTS = ROOT / "tests" / "e2e" / "programs" / "jit" / "costs.py"
WAVE_BYTES = 256 * 64 * 8


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    path = tmp_path_factory.mktemp("profile") / "costs.hlive"
    settings = {name: None for name in os.environ if name.startswith(("HL_", "HLIVE_"))}
    with tempfile.TemporaryDirectory(prefix="hl") as runtime:
        env = {**settings, "XDG_RUNTIME_DIR": runtime, "HL_NUM_THREADS": 2}
        result = hlive("profile", "--json", "-o", path, "--", PYTHON, COSTS, "again", env=env)
    return SimpleNamespace(path=path, runs=int(result.stderr.split()[0]), json=json.loads(result.stdout))


def test_json_has_runs_funcs_and_loops(profiled):
    found = profiled.json
    (pipeline,) = found["pipelines"]
    assert (pipeline["name"], pipeline["runs"], pipeline["compilations"]) == ("total", profiled.runs, 2)
    assert 0 < pipeline["run_ns"]["min"] <= pipeline["run_ns"]["median"] <= pipeline["run_ns"]["max"]
    assert pipeline["cold_ns"] > 0 and pipeline["warm_runs"] == profiled.runs - 1 and pipeline["compile_ns"] > 0
    assert pipeline["shares_by_kind"]["libm"] > 0.4 and pipeline["calls"][0]["kind"] == "libm"
    assert sum(pipeline["shares_by_kind"].values()) == pytest.approx(1)

    funcs = {func["name"]: func for func in found["funcs"]}
    assert set(funcs) == {"wave", "total"} and funcs["wave"]["time_share"] > 0.6
    assert funcs["wave"]["allocations"] == profiled.runs and funcs["total"]["allocations"] == 0
    assert funcs["wave"]["peak_bytes"] == pytest.approx(WAVE_BYTES, abs=64)
    rest = pipeline["setup_share"] + pipeline["unattributed_share"]
    assert sum(func["time_share"] for func in funcs.values()) + rest == pytest.approx(1)

    hottest = max(found["loops"], key=lambda loop: loop["time_share"])
    assert (hottest["func"], hottest["pipeline"], hottest["stage"]) == ("wave", "total", 1)
    stmt = hlive("dump", profiled.path, "--code", "stmt", "--func", "total").stdout.splitlines()
    assert hottest["name"] in stmt[hottest["stmt_line"] - 1]
    assert found["samples"] > 100 and found["unattributed_share"] < 0.3
    assert "scalar" not in [finding["kind"] for finding in found["findings"]]  # libm has no vectors.


def recorded_part(profile):
    """Rates and findings also rest on what the machine can do, which is measured anew each time."""
    return {key: value for key, value in profile.items() if key not in ("rates", "findings")}


def test_a_recording_gives_the_same_profile(profiled):
    assert recorded_part(hlive_json("profile", profiled.path)) == recorded_part(profiled.json)
    hlive("convert", profiled.path, "copy.hlive")
    Path("copy.hlive").rename("any name")
    assert recorded_part(json.loads(hlive("profile", "--json", "any name").stdout)) == recorded_part(profiled.json)
    text = hlive("profile", profiled.path).stdout
    for wanted in ["least", "for the first run", "2 times", "waiting", "allocator", "produce wave", "[update(0)]"]:
        assert wanted in text
    assert max(map(len, text.splitlines())) <= 100


def test_the_other_commands_say_where_to_go(profiled):
    for command in ["list", "stats", "dot", "info", "report"]:
        result = hlive(command, profiled.path)
        assert "hlive profile" in " ".join((result.stdout + result.stderr).split())
    assert "hlive profile" in hlive("snapshot", "-t", profiled.path, "-f", "wave", "x.png", status=1).stderr
    assert "left out" in hlive("convert", profiled.path, "x.hltrace").stderr
    info = hlive_json("info", profiled.path)
    assert info["untraced_runs"] == profiled.runs and info["samples"] >= profiled.json["samples"]

    assert "Sample" not in hlive("dump", profiled.path).stdout
    kinds = [line.split()[0] for line in hlive("dump", profiled.path, "--event", "probe").stdout.splitlines()]
    assert [kinds.count(kind) for kind in ["Sample", "Allocate", "Compile"]] == [info["samples"], profiled.runs, 2]


def test_perfetto_has_the_named_spans(profiled):
    slices = imported_slices(profiled.path)
    names = {kind: [e["name"] for e in slices if e["cat"] == kind] for kind in {e["cat"] for e in slices}}
    assert len(names["pipeline"]) == profiled.runs and len(names["task"]) == 64 * profiled.runs
    assert all(re.match(r"task wave(\$1)?\.s1\.y", name) for name in names["task"])
    assert names["compile"] == ["compile total", "compile total_1"]
    assert "wave" in names["func"] and any(name.startswith("wave.s1.") for name in names["loop"])
    first = next(e for e in slices if e["cat"] == "compile")
    assert first["ts"] == 0 and first["dur"] >= sum(
        e["dur"] for e in slices if e["cat"] == "hlive" and e["ts"] < first["dur"]
    )
    heap = [e["args"]["bytes"] for e in json.loads(Path("x.json").read_text())["traceEvents"] if e["name"] == "heap"]
    assert heap[-1] == 0 and max(heap) == profiled.json["peak_bytes"]


def test_a_crash_keeps_the_profile_and_the_status():
    result = hlive("profile", "--", PYTHON, COSTS, "crash", status=128 + signal.SIGSEGV)
    runs, *profile = result.stdout.splitlines()
    assert profile[0] == f"total: {int(runs):,} runs" and "SIGSEGV" in result.stderr


def test_an_attach_has_no_cold_run_and_ctrl_c_prints_the_profile(spawn):
    command = spawn(HLIVE, "profile", "--", PYTHON, COSTS, "forever", start_new_session=True)
    try:
        assert int(command.stdout.readline()) > 0
        (pid,) = (row["pid"] for row in hlive_json("ps"))
        (pipeline,) = hlive_json("profile", "-p", pid, "--duration", 1)["pipelines"]
        assert pipeline["runs"] > 0 and pipeline["cold_ns"] is None and pipeline["compilations"] == 0
    finally:
        os.killpg(command.pid, signal.SIGINT)
    text, _ = command.communicate(timeout=60)
    assert text.startswith("total: ") and "for the first run" in text and command.returncode == 128 + signal.SIGINT


def test_nothing_to_profile_is_said_plainly(trace):
    result = hlive("profile", "--json", "--", "true", status=1)
    assert result.stdout == "" and "no Halide runtime" in result.stderr and "trace_all" not in result.stderr
    assert hlive("profile", "--", "sh", "-c", "exit 7", status=7).stdout == ""
    for traced in [trace("halide14/diamond"), FIXTURES / "hlive1" / "blur_parallel.hlive"]:
        assert "has no samples: it is a trace" in hlive("profile", traced, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name one of"),
        (["-p", 1, "--", "true"], "name one of"),
        (["--duration", 1, "--", "true"], "goes with -p"),
        (["--repeat", "x.hlive"], "needs a program"),
        (["--capture", 1, "--", "true"], "needs -o FILE"),
        (["-o", "y.hlive", "x.hlive"], "hlive convert"),
        (["-o", "x.hltrace", "--", "true"], "cannot hold samples"),
        (["-o", "-", "--", "true"], "stdout is for the profile"),
    ],
)
def test_bad_usage(arguments, message):
    assert message in hlive("profile", *arguments, status=2).stderr


def test_the_python_module_profiles_a_block(tmp_path, with_code):
    python(
        """
        import time
        with hlive.profile("block.hlive") as trace:
            inside = ramp("inside").serial(hl.Var("y"))
            inside.compile_jit()
            runs, until = 0, time.process_time() + 0.2
            while time.process_time() < until:
                assert numpy.asarray(inside.realize([2048, 2048])).max() == 2047 + 20470
                runs += 1
        inside.realize([4, 3])
        found = trace.profile()
        assert [(p["name"], p["runs"], p["traced_runs"]) for p in found["pipelines"]] == [("inside", runs, 0)]
        assert found["funcs"][0]["name"] == "inside" and found["funcs"][0]["samples"] > 0
        is_serial = ("serial", "inside") in [(finding["kind"], finding["func"]) for finding in trace.findings()]
        assert is_serial == (len(os.sched_getaffinity(0)) > 1)
        assert trace.profile() == found
        assert "produce inside" in hlive.Trace("block.hlive").profile_text()
        """,
        tmp_path,
    )


def test_jit_code_that_makes_no_call_has_its_loops(with_code):
    found = json.loads(hlive("profile", "--json", "--repeat", "--", PYTHON, COSTS.with_name("no_calls.py")).stdout)
    assert found["samples"] and not any("listing" in note for note in found["notes"])
    assert max(found["loops"], key=lambda loop: loop["time_share"])["name"].startswith("curve.s0.x")
