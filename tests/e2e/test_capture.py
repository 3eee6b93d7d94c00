"""--capture traces single runs of an untraced JIT program, and --repeat times warm runs, with no effect on it."""

import struct
from pathlib import Path

import hlive_format
import pytest
from harness import HALIDE_VERSION, PIP_PYTHON, PROGRAMS, PYTHON, ROOT, SHIM, hlive, run, stats
from live import finish, read_line, recorder, stop_recorder, summary, tell, viewer

FRAMES = ROOT / "tests" / "e2e" / "programs" / "jit" / "frames.py"
AWKWARD = FRAMES.with_name("awkward.py")
DEPLOY = PROGRAMS / "deploy"
LOAD, STORE, BEGIN_RUN = 0, 1, 8
UNTRACED, REPEAT = 1, 3  # The `count` of a run, which is 0 if it is traced.


def runs(path):
    """Each run's begin, with its loads and stores as `accesses`."""
    found = []
    for event in hlive_format.read(Path(path).read_bytes()):
        if event["kind"] == BEGIN_RUN:
            found.append(event | {"accesses": []})
        elif event["kind"] in (LOAD, STORE):
            found[-1]["accesses"].append(event)
    return found


def stored(one, func):
    return [struct.unpack("f", e["value"])[0] for e in one["accesses"] if (e["kind"], e["func"]) == (STORE, func)]


def value(frame):
    """Of each element that frames.py computes."""
    return 2.0 * frame * (100 + frame)


def sums(frames):
    return [f"{frame} {value(frame) * 16 * 8}" for frame in range(1, frames + 1)]


def test_just_the_runs_asked_for_are_traced_on_their_own_inputs_and_parameters():
    options = ["--capture", 4, "--capture", 2, "--capture", 9]
    result = hlive("record", "-o", "a.hlive", *options, "--", PYTHON, FRAMES, 5, "own-target", "long-name")
    assert result.stdout.splitlines() == sums(5)
    assert "run 9 was not captured" in result.stderr and "made only 5 runs" in result.stderr
    found = runs("a.hlive")
    assert [(one["func"], one["count"]) for one in found] == [("smooth", kind) for kind in (1, 0, 1, 0, 1)]
    assert [stored(one, "smooth") for one in found] == [[], [value(2)] * 128, [], [value(4)] * 128, []]
    assert set(stats("a.hlive")) == {"image_" + "with_a_long_name" * 4, "scaled", "smooth"}


def test_a_callable_is_captured_as_it_was_compiled_though_its_funcs_have_changed_and_gone():
    options = ["--capture", 2, "--trace", "stores", "--func", "scaled", "--region", "0:4,0:8"]
    result = hlive("record", "-o", "a.hlive", *options, "--", PIP_PYTHON, FRAMES, 3, "callable")
    assert result.stdout.splitlines() == sums(3)
    first, second, third = runs("a.hlive")
    assert not first["accesses"] and not third["accesses"]
    assert len(second["accesses"]) == 32 and stored(second, "scaled") == [value(2) / 2] * 32
    events = hlive_format.read(Path("a.hlive").read_bytes())
    assert sum((event["kind"], event["func"]) == (2, "scaled") for event in events) == 8, "one realization a row"


def test_a_cpp_pipeline_is_captured_after_its_runtime_was_released():
    steps = [DEPLOY / "jit", "untraced", "release", "untraced"]
    first, second = hlive("record", "-o", "a.hlive", "--capture", 2, "--", *steps).stdout.splitlines()
    assert first == second
    assert stats("a.hlive")["sums"]["stores"] == 32 * 32


def test_a_run_that_cannot_be_captured_goes_on_untraced():
    result = hlive("record", "-o", "a.hlive", "--capture", 1, "--capture", 2, PYTHON, AWKWARD, "atomic", "constrained")
    assert result.stdout.splitlines() == ["atomic [4, 4]", "constrained [7, 8, 9, 10]"]
    atomic, constrained = result.stderr.splitlines()
    assert "run 1, of atomic, was not captured" in atomic and "'--trace stores' works" in atomic
    assert "run 2, of constrained, was not captured: the program has changed the constraints" in constrained
    assert [one["count"] for one in runs("a.hlive")] == [UNTRACED, UNTRACED]
    result = hlive("record", "-o", "a.hlive", "--capture", 1, "--", DEPLOY / "aot", "untraced")
    assert "was not captured: it was compiled ahead of time" in result.stderr


def test_a_running_program_is_captured_whole_even_for_a_viewer_that_never_blocks(spawn):
    program = spawn(PYTHON, FRAMES, 99, "step", "large", env={"LD_PRELOAD": SHIM, "HLIVE_RING_KB": 16})
    read_line(program.stdout)
    watcher = viewer(spawn, program.pid, "never-block")
    tell(watcher, "capture\n*\ngo")
    assert read_line(watcher.stdout).startswith("filter"), "it shows that the relay has had the request"
    tell(program)
    assert read_line(program.stdout) == f"2 {value(2) * 512 * 256}"
    assert summary(watcher, leave=True)["lost"] == 0
    assert stats("seen.hlive")["smooth"]["stores"] == 512 * 256

    recording = recorder(spawn, program.pid, "late.hlive", "--capture", 99)
    tell(program)
    read_line(program.stdout)
    assert "was not captured" in stop_recorder(recording)
    finish(program)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--capture", "0"], "from 1 to"),
        (["--capture", "2x"], "not '2x'"),
        (["--capture", "1", "--trace", "none"], "cannot be none"),
        (["--capture", "1"] * 7, "at most 6 times"),
    ],
)
def test_a_bad_request_is_bad_usage(options, complaint):
    assert complaint in hlive("record", "-o", "a.hlive", *options, "--", "true", status=2).stderr


def repeats(path):
    return [one["func"] for one in runs(path) if one["count"] == REPEAT]


def test_a_captured_first_run_is_repeated_untraced():
    result = hlive("profile", "-o", "a.hlive", "--repeat-count", 2, "--capture", 1, "--", PYTHON, FRAMES, 1)
    assert [one["count"] for one in runs("a.hlive")] == [0, REPEAT, REPEAT]
    assert sums(1)[0] in result.stdout and "median" in result.stdout and "trace features" not in result.stdout


def test_only_a_jit_pipeline_without_effects_is_repeated_and_on_the_inputs_of_its_call():
    reasons = {"printing": "it prints", "failing": "its first run failed"}
    if HALIDE_VERSION > 19:  # Up to which Python cannot write it.
        reasons["memoized"] = "it has a memoized Func"
    if HALIDE_VERSION > 14:  # Likewise.
        reasons["extern"] = "it has an extern stage"
    result = hlive("profile", "-o", "a.hlive", "--repeat-count", 3, "--json", PYTHON, AWKWARD, "in_place", *reasons)
    assert f"in_place {list(range(8, 16))}" in result.stderr and result.stderr.count("is printed") == 1
    assert [one["count"] for one in runs("a.hlive")][:4] == [UNTRACED, REPEAT, REPEAT, REPEAT]
    assert repeats("a.hlive") == ["in_place"] * 3
    assert result.stdout.count("was not repeated") == len(reasons)
    assert all(f"{name} was not repeated: {reason}" in result.stdout for name, reason in reasons.items())


@pytest.mark.parametrize("program", ["aot", "uses_default", "jit"])
def test_a_pipeline_is_repeated_once_however_often_it_runs(program):
    hlive("profile", "-o", "a.hlive", "--repeat-count", 2, "--", DEPLOY / program, "untraced", "untraced")
    assert [one["count"] for one in runs("a.hlive")] == [UNTRACED, REPEAT, REPEAT, UNTRACED]


@pytest.mark.parametrize("program", ["aot", "jit"])
def test_the_programs_own_handlers_are_not_called_again(program):
    result = hlive("profile", "-o", "a.hlive", "--repeat", "--json", DEPLOY / program, "own-task", "untraced")
    assert "the program's own thread pool" in result.stdout and not repeats("a.hlive")


def test_what_an_aot_pipeline_calls_in_a_task_is_found_in_its_code():
    script = """if True:
        import halide as hl
        x, f = hl.Var("x"), hl.Func("f")
        f[x] = hl.print(x, "is printed")
        f.parallel(x).compile_to_object("talks.o", [], "talks", hl.Target("host-no_runtime"))"""
    run(PYTHON, "-c", script)
    Path("main.c").write_text("""
        int talks(void *);
        int main(void) {
            int value, shape[4] = {0, 1, 1, 0};
            struct { long device[2]; int *host; long flags; int type, dimensions, *shape; long padding; } buffer =
                {{0, 0}, &value, 0, 0x12000, 1, shape, 0};
            return talks(&buffer);
        }""")
    run("cc", "main.c", "talks.o", DEPLOY / "host_runtime.o", "-o", "talks")
    assert "talks was not repeated: it prints." in hlive("profile", "--json", "--repeat", "./talks").stdout
