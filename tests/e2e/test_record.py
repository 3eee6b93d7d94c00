"""`hlive record -- PROGRAM`, `hlive run` without a window, and HL_TRACE_FILE under a bare LD_PRELOAD."""

import os
import shutil
import signal
from pathlib import Path

import pytest
import reference
from harness import BUILD, HLIVE, PROGRAMS, PYTHON, SHIM, hlive, run, stats, wait_until
from live import STEPPER, ask, finish, info, packets, preloaded, read_line, recorder, run_dir, stop_recorder

SHOW_TARGET = ["sh", "-c", "echo $HL_JIT_TARGET"]
ATOMIC = """
import halide as hl
x, histogram, r = hl.Var("x"), hl.Func("histogram"), hl.RDom([(0, 64)])
data = hl.Buffer(hl.UInt(8), [64])
data.fill(1)
histogram[x] = 0
histogram[hl.cast(hl.Int(32), data[r.x])] += 1
histogram.update().atomic().parallel(r.x)
print(histogram.realize([256])[1])
"""


def stock_trace(*commands):
    run(STEPPER, *commands, env={"HL_TRACE_FILE": "stock.hltrace"})
    return reference.read("stock.hltrace")


def accesses(path):
    return [(p.kind, p.func, p.coords, p.value) for p in reference.read(path) if p.is_access]


def test_a_recording_holds_what_halide_would_write():
    assert len(stock_trace("run 500", "run 7")) == packets(500, 7)
    result = hlive("record", "-o", "x.hltrace", "--", STEPPER, "run 500", "run 7")
    assert (result.stdout, result.stderr) == ("done\ndone\n", "")
    assert accesses("x.hltrace") == accesses("stock.hltrace")
    wait_until(lambda: not list(run_dir().iterdir()), "the run directory to be empty")


@pytest.mark.parametrize("layout", [24, 28])
def test_the_layout_can_be_chosen(layout):
    hlive("record", "-o", "x.hltrace", "--layout", layout, "--", STEPPER, "run 5")
    assert reference.layout(Path("x.hltrace").read_bytes()) == layout


def test_nothing_is_lost_of_a_long_run():
    hlive("record", "-o", "x.hlive", "--", STEPPER, "run 1000000")
    found = info("x.hlive")
    assert (found["packets"], found["lost"], found["complete"]) == (packets(1000000), 0, True)


def test_info_names_the_pipelines():
    hlive("record", "-o", "x.hlive", "sh", "-c", '"$0" "run 1" "run 2"; "$1" parallel 8', STEPPER, PROGRAMS / "guest")
    assert info("x.hlive")["pipelines"] == [{"name": "chain", "runs": 2}, {"name": "rows", "runs": 1}]
    assert "pipeline     chain (2 runs)\npipeline     rows (1 run)\n" in hlive("info", "-t", "x.hlive").stdout


def test_a_flight_recording_keeps_the_newest_part():
    hlive("record", "-o", "x.hlive", "--last", "128K", "--", STEPPER, "run 1000000")
    assert Path("x.hlive").stat().st_size <= 128 << 10
    assert 0 < info("x.hlive")["packets"] < packets(1000000)
    assert stats("x.hlive")["doubled"]["max_coords"] == [1000000]


def test_the_streams_and_the_status_are_the_programs():
    script = f"cat; echo oops >&2; '{STEPPER}' 'run 1'; exit 7"
    result = hlive("record", "-o", "x.hlive", "sh", "-c", script, input="typed\n", status=7)
    assert (result.stdout, result.stderr) == ("typed\ndone\n", "oops\n")


def test_the_program_inherits_no_descriptor_and_no_signal_setting():
    # Signals 1 to 28; posix_spawn, like system(), leaves two of libc's own ignored.
    probe = ["sh", "-c", "ls /proc/$$/fd; exec sed -En 's/^Sig(Blk|Ign).*(.{7})/\\2/p' /proc/self/status"]
    assert hlive("record", "-o", "x.hlive", "--", *probe).stdout == run(*probe).stdout


@pytest.mark.parametrize(
    "level, target, expected",
    [
        (None, None, "host-trace_all"),
        ("stores", "x86-64-linux-avx2", "x86-64-linux-avx2-trace_stores-trace_realizations"),
        ("realizations", "host-trace_all-debug", "host-debug-trace_realizations"),
        ("none", "host-trace_loads", "host"),
        ("all", "host-opencl", "host-opencl-trace_all"),
    ],
)
def test_the_level_keeps_the_rest_of_the_target(level, target, expected):
    options = ["--trace", level] if level else []
    assert hlive("record", "-o", "x.hlive", *options, *SHOW_TARGET, env={"HL_JIT_TARGET": target}).stdout == expected + "\n"


def test_a_gpu_target_gets_a_level_that_compiles():
    result = hlive("record", "-o", "x.hlive", *SHOW_TARGET, env={"HL_JIT_TARGET": "host-cuda"})
    assert result.stdout == "host-cuda-trace_realizations\n"
    assert "GPU" in result.stderr


def test_the_atomic_failure_is_explained_and_the_advice_works():
    hlive("record", "-o", "x.hlive", STEPPER, "run 5")
    assert "atomic()" in hlive("record", "-o", "x.hlive", PYTHON, "-c", ATOMIC, status=1).stderr
    assert info("x.hlive")["packets"] == packets(5)
    cured = hlive("record", "-o", "x.hlive", "--trace", "stores", PYTHON, "-c", ATOMIC + "exit(5)", status=5)
    assert (cured.stdout, cured.stderr) == ("64\n", "")


def test_a_program_that_is_told_to_stop_while_compiling_is_not_blamed_on_atomic():
    stop = "import os, sys; sys.excepthook = lambda *_: os.kill(os.getpid(), 15)"
    errors = hlive("record", "-o", "x.hlive", PYTHON, "-c", stop + ATOMIC, status=143).stderr
    assert "SIGTERM" in errors and "atomic()" not in errors


def test_a_program_with_no_events_is_told_how_to_trace():
    no_halide = hlive("record", "-o", "x.hlive", "true").stderr
    assert "no Halide runtime" in no_halide and "trace_all" in no_halide
    assert info("x.hlive")["packets"] == 0
    no_run = hlive("record", "-o", "x.hlive", STEPPER).stderr
    assert "ran no traced pipeline" in no_run and "trace_all" in no_run


def test_filters_reach_the_shim():
    hlive("record", "-o", "x.hltrace", "--func", "doub*", "--region", "10:12", STEPPER, "run 50")
    assert [access[:3] for access in accesses("x.hltrace")] == [("store", "doubled", (10,)), ("store", "doubled", (11,))]


def test_a_pattern_that_matches_no_func_is_named():
    errors = hlive("record", "-o", "x.hlive", "--func", "sou*", "--func", "dubbled", STEPPER, "run 10").stderr
    assert "'dubbled' matched no" in errors
    assert hlive("record", "-o", "x.hlive", "--func", "sou*", STEPPER, "run 10").stderr == ""


def test_a_region_that_matches_nothing_is_named(spawn):
    errors = hlive("record", "-o", "x.hlive", "--region", "10:20", STEPPER, "run 10").stderr
    assert "--region 10:20 matched no load or store" in errors
    assert hlive("record", "-o", "x.hlive", "--region", "9:20", STEPPER, "run 10").stderr == ""
    program = preloaded(spawn)
    for region, is_named in (("10:20", True), ("9:20", False)):
        attached = recorder(spawn, program.pid, "y.hlive", "--region", region)
        ask(program, "run 10")
        assert ("matched no load or store" in stop_recorder(attached)) == is_named


@pytest.mark.parametrize("runs_later", [False, True])
def test_a_child_that_failed_to_compile_is_named_unless_pipelines_ran_after_it(runs_later):
    # The relay removes a process's rings once it has seen it off.
    script = f"""
        "$0" -c "$1"
        while ls "$XDG_RUNTIME_DIR"/hlive/*.ring >/dev/null 2>&1; do sleep 0.01; done
        {'"$2" "run 1"' if runs_later else ""}
        exit 3"""
    errors = hlive("record", "-o", "x.hlive", "sh", "-c", script, PYTHON, ATOMIC, STEPPER, status=3).stderr
    assert "the program failed while" not in errors
    assert ("which the program started, ended while Halide was compiling" in errors) != runs_later


def test_a_child_that_only_generated_code_is_not_blamed():
    generate = "import halide as hl; f = hl.Func(); f[hl.Var()] = 1; f.compile_to_lowered_stmt('f.stmt', [])"
    errors = hlive("record", "-o", "x.hlive", "sh", "-c", '"$0" -c "$1"; exit 3', PYTHON, generate, status=3).stderr
    assert Path("f.stmt").exists() and "compiling" not in errors


def test_descendants_that_outlive_the_program_are_named():
    result = hlive("record", "-o", "x.hlive", "sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!")
    os.kill(int(result.stdout), signal.SIGKILL)
    assert f"still running, and no longer traced: {int(result.stdout)} (" in result.stderr
    assert f"outlived     {int(result.stdout)} (" in hlive("info", "-t", "x.hlive").stdout


def test_break_names_the_first_nan_without_a_recording():
    result = hlive("record", "--break", "nan", "--", PROGRAMS / "cases", "nan_inf", status=1)
    assert "inlined into it" in result.stderr


def test_break_lets_the_program_and_the_recording_finish():
    result = hlive("record", "-o", "x.hlive", "--break", "store:doubled:3", STEPPER, "run 200000", status=1)
    assert result.stdout == "done\n"
    assert "doubled(3)" in result.stderr and "source(3)" in result.stderr
    assert info("x.hlive")["packets"] == packets(200000)
    assert "no event met" in hlive("record", "--break", "range:doubled:0..1000", STEPPER, "run 9").stderr


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["record", "true"], "-o FILE"),
        (["record", "-o", "x.hlive"], "either"),
        (["record", "-o", "x.hlive", "--trace", "most", "true"], "realizations"),
        (["record", "-o", "x.hlive", "--duration", "1", "true"], "-p PID"),
        (["record", "-o", "x.hltrace", "--last", "1M", "true"], "--last"),
        (["record", "-o", "x.hlive", "--region", "nonsense", "true"], "nonsense"),
        (["record", "--break", "nonsense", "true"], "nonsense"),
        (["run"], "program"),
        (["serve", "nonsense"], "process id"),
    ],
)
def test_bad_usage_names_the_cause(arguments, cause):
    assert cause in hlive(*arguments, status=2).stderr
    assert not list(Path().glob("x.*"))


def test_run_with_no_display_says_what_to_do_and_starts_nothing():
    assert "hlive record" in hlive("run", "--", "touch", "started", status=1).stderr
    assert not Path("started").exists()


def test_paths_may_be_long_and_hold_spaces(tmp_path):
    home = tmp_path / "a folder: with spaces"
    home.mkdir()
    for part in ("hlive", "hlive-relay", "libhlive.so"):
        shutil.copy(BUILD / part, home)
    runtime = tmp_path / ("long" * 30)
    runtime.mkdir(0o700)
    result = run(home / "hlive", "record", "--break", "store:source:1", STEPPER, "run 2", env={"XDG_RUNTIME_DIR": runtime}, status=1)
    assert "source(1)" in result.stderr


def test_a_recording_may_go_to_a_pipe(spawn):
    os.mkfifo("pipe")
    reader = spawn("sh", "-c", "cat pipe > x.hltrace")
    hlive("record", "-o", "pipe", "--layout", "28", STEPPER, "run 5000")
    finish(reader)
    assert len(reference.read("x.hltrace")) == packets(5000)


def test_a_recording_on_stdout_is_not_mixed_with_what_the_program_prints():
    result = hlive("record", "-o", "-", STEPPER, "run 100", text=False)
    assert result.stderr == b"done\n"
    Path("x.hlive").write_bytes(result.stdout)
    assert (info("x.hlive")["packets"], info("x.hlive")["complete"]) == (packets(100), True)


def test_bare_preloading_appends_to_the_trace_file():
    stock_trace("run 300", "run 40")
    for size in (300, 40):
        result = run(STEPPER, f"run {size}", env={"LD_PRELOAD": SHIM, "HL_TRACE_FILE": "x.hltrace"})
        assert (result.stdout, result.stderr) == ("done\n", "")
    assert accesses("x.hltrace") == accesses("stock.hltrace")


def test_bare_preloading_waits_for_a_slow_named_pipe(spawn):
    os.mkfifo("pipe")
    reader = spawn("sh", "-c", "exec < pipe; sleep 1.5; wc -c")
    run(STEPPER, "run 400000", env={"LD_PRELOAD": SHIM, "HL_TRACE_FILE": "pipe", "HLIVE_TIMEOUT": 1})
    run(STEPPER, "run 400000", env={"HL_TRACE_FILE": "stock.hltrace"})
    assert int(read_line(reader.stdout)) == Path("stock.hltrace").stat().st_size


def test_the_bare_trace_file_is_whole_after_each_run(spawn):
    program = preloaded(spawn, {"HL_TRACE_FILE": "x.hltrace"})
    ask(program, "run 10")
    assert len(reference.read("x.hltrace")) == packets(1, 10)


def test_a_recording_grows_while_the_program_runs(spawn):
    recording = spawn(HLIVE, "record", "-o", "x.hltrace", STEPPER)
    ask(recording, "run 10")
    wait_until(lambda: Path("x.hltrace").stat().st_size and info("x.hltrace")["packets"] == packets(10), "the events")
