"""Every way in which Halide is deployed gives hlive the events that Halide itself would write, and the program does
what it does without hlive. The programs take steps as arguments; see programs/deploy/deploy.h."""

import ctypes
import fcntl
import os
import platform
import re
import shutil
import signal
import struct
from pathlib import Path

import pytest
import reference
from deployments import assert_same_as_halide, by_halide, by_hlive, described, summary, tasks
from harness import HLIVE, PROGRAMS, PYTHON, ROOT, SHIM, hlive, run
from live import left_behind

DEPLOY = PROGRAMS / "deploy"
JIT_PY = ROOT / "tests" / "e2e" / "programs" / "deploy" / "jit.py"
BLUR = [DEPLOY / "aot", "blur"]
TASKS = 4  # Of one blur.
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="the mechanism is for x86-64")


def opened(name, scope=""):
    return f"open{scope}:{DEPLOY / f'lib{name}.so'}"


@pytest.mark.parametrize(
    "program",
    ["aot", "stripped", "gc", "gc_stripped_fixed", "c_back_end", "uses_default", "uses_hidden", "jit"]
    + ["with_shared_shim", "with_static_shim", "static_with_shim"],
)
def test_a_program_is_recorded_as_shipped(program):
    assert tasks(assert_same_as_halide(DEPLOY / program, "blur")) == TASKS


def test_a_python_program_is_recorded():
    assert tasks(assert_same_as_halide(PYTHON, JIT_PY, "import", "blur", like=BLUR)) == TASKS


def test_a_cxx_program_that_names_its_own_target_is_recorded():
    output, packets = by_hlive(DEPLOY / "jit", "untraced")
    stock_output, stock_packets = by_halide(*BLUR)
    assert (output.split()[1], summary(packets)) == (stock_output.split()[1], summary(stock_packets))


@pytest.mark.parametrize("library", ["default", "symbolic", "hidden", "hidden_stripped"])
def test_a_library_opened_later_is_recorded_each_time(library):
    steps = [opened(library), "blur", "close"] * 3
    assert tasks(assert_same_as_halide(DEPLOY / "opener", *steps)) == 3 * TASKS


def test_closed_libraries_do_not_use_up_the_room_for_runtimes():
    for n in range(70):
        shutil.copy(DEPLOY / "libhidden_stripped.so", f"copy{n}.so")
    closing = [step for n in range(70) for step in (f"open:./copy{n}.so", "untraced", "close")]
    assert tasks(by_hlive(DEPLOY / "opener", *closing)[1]) == 70 * TASKS
    staying = [step for step in closing if step != "close"]
    assert "ran untraced" in hlive("record", "-o", "out.hlive", "--", DEPLOY / "opener", *staying, status=1).stderr
    assert "beyond the 64th" in hlive("info", "out.hlive").stdout


def test_several_runtimes_share_a_process():
    steps = ["blur", opened("hidden"), "blur", opened("default", "-global"), "blur", opened("symbolic"), "blur"]
    assert tasks(assert_same_as_halide(DEPLOY / "aot", *steps)) == 4 * TASKS


def test_a_jit_and_a_compiled_runtime_share_a_process():
    packets = assert_same_as_halide(DEPLOY / "jit", "blur", opened("hidden"), "blur", like=[*BLUR, "blur"])
    assert tasks(packets) == 2 * TASKS


def test_a_released_jit_runtime_and_the_next_are_both_recorded():
    output, packets = by_hlive(DEPLOY / "jit", "blur", "release", "async", "blur")
    stock_output, stock_packets = by_halide(*BLUR, "async", "blur")
    assert (output, summary(packets)[0]) == (stock_output, summary(stock_packets)[0])


def test_the_children_of_a_shell_script_are_recorded():
    script = Path("script.sh")
    script.write_text('#!/bin/sh\n"$1/aot" blur\nsh -c \'"$0/stripped" blur\' "$1"\nexec "$1/uses_hidden" blur\n')
    script.chmod(0o755)
    assert tasks(assert_same_as_halide("./script.sh", DEPLOY)) == 3 * TASKS


@pytest.mark.parametrize("program", ["with_shared_shim", "with_static_shim", "static_with_shim"])
def test_a_linked_shim_needs_no_preloading(program):
    packets = assert_same_as_halide("env", "-u", "LD_PRELOAD", DEPLOY / program, "blur", like=BLUR)
    assert tasks(packets) == TASKS


def test_a_static_shim_notices_libraries_opened_later():
    steps = [opened("hidden"), "blur"]
    assert_same_as_halide("env", "-u", "LD_PRELOAD", DEPLOY / "with_static_shim", *steps, like=[DEPLOY / "aot", *steps])


@pytest.mark.parametrize("steps", [("load", "import", "blur"), ("import", "load", "blur")])
def test_python_can_load_the_shim_itself(steps):
    steps = [f"load:{SHIM}" if step == "load" else step for step in steps]
    command = ["env", "-u", "LD_PRELOAD", PYTHON, JIT_PY, *steps]
    assert tasks(assert_same_as_halide(*command, like=BLUR)) == TASKS


@pytest.mark.parametrize(
    "command",
    [["aot"], ["stripped"], ["opener", opened("default")], ["jit"], ["jit", "own-trace", "own-task", "as-defaults"]],
    ids=["aot", "stripped", "library", "jit", "jit-defaults"],
)
def test_handlers_set_by_the_program_see_everything_beside_hlive(command):
    steps = [] if "as-defaults" in command else ["own-trace", "own-task"]
    command = [DEPLOY / command[0], *command[1:], *steps, "blur", "counts", "own-pool", "blur", "counts"]
    output, packets = by_hlive(*command)
    assert output == run(DEPLOY / "aot", "own-trace", "own-task", *command[-5:]).stdout
    events, foreign, own_tasks, loops = map(int, re.findall(r"\d+", output.splitlines()[-1]))
    assert (foreign, own_tasks, loops) == (0, TASKS, 1)
    assert events in (len(packets), len(packets) - 2 * tasks(packets))
    assert tasks(packets) == 2 * TASKS
    assert len(reference.task_threads(packets)) > TASKS  # Its own pool has a thread for each task.
    assert reference.faults(packets) == []
    assert reference.edges(packets) == [["ramp", "sums"]]


def test_a_system_that_forbids_writable_code_still_gives_the_events():
    libc, set_mdwe, get_mdwe = ctypes.CDLL(None), 65, 66
    if libc.prctl(get_mdwe, 0, 0, 0, 0) < 0:
        pytest.skip("needs Linux 6.3")
    steps = ["blur", opened("default", "-global"), opened("symbolic"), "blur"]
    command = ["record", "-o", "out.hlive", "--", DEPLOY / "aot", *steps]
    hlive(*command, preexec_fn=lambda: libc.prctl(set_mdwe, 1, 0, 0, 0))
    assert "displaces hlive's" in hlive("info", "-t", "out.hlive").stdout
    hlive("convert", "out.hlive", "out.hltrace")
    assert summary(reference.read("out.hltrace")) == summary(by_halide(*BLUR, "blur")[1])


@x86_only
def test_a_program_that_defines_halide_trace_is_recorded():
    output, packets = by_hlive(DEPLOY / "override", "blur", "counts")
    assert output == run(DEPLOY / "override", "blur", "counts").stdout
    assert summary(packets) == summary(by_halide(*BLUR)[1])


@pytest.mark.parametrize("program", ["aot", "stripped", "jit"])
def test_an_untraced_pipeline_shows_its_tasks(program):
    packets = by_hlive(DEPLOY / program, "untraced", options=["--trace", "none"] if program == "jit" else [])[1]
    run_scope = {"begin_pipeline": 1, "end_pipeline": 1} if program == "jit" else {}  # Only with --trace none.
    assert reference.counts(packets) == {"begin_parallel_task": TASKS, "end_parallel_task": TASKS, **run_scope}
    assert 0 not in reference.task_threads(packets)


@pytest.mark.parametrize("program", ["aot", "stripped", "jit"])
def test_async_work_shows_on_the_threads_that_did_it(program):
    output, packets = by_hlive(DEPLOY / program, "own-trace", "async", "threads")
    truth = {(func, int(y)): int(thread) for func, y, thread in re.findall(r"row (\w+) (\d+) (\d+)", output)}
    shown = {
        (p.func, p.coords[1]): next(scope.thread for scope in stack if scope.kind == "begin_parallel_task")
        for p, stack in reference.with_stacks(packets)
        if p.kind == "store"
    }
    assert len(truth) == 64 and shown == truth


@pytest.mark.parametrize(
    ("program", "words"),
    [("aot", "by its symbols"), ("stripped", "stripped AOT"), ("jit", "JIT runtime"), ("static", "no times")],
)
def test_the_recording_names_the_mechanism(program, words):
    assert words in described(DEPLOY / program)


# ---- HL_TRACE_FILE ----


@pytest.mark.parametrize("program", ["aot", "jit"])
def test_a_bare_preload_appends_what_halide_would(program):
    output, stock = by_halide(*BLUR)
    env = {"LD_PRELOAD": SHIM, "HL_TRACE_FILE": "stock.hltrace", "HL_JIT_TARGET": "host-trace_all"}
    assert run(DEPLOY / program, "blur", env=env).stdout == output
    both = reference.read("stock.hltrace")
    assert both[: len(stock)] == stock
    assert summary(both[len(stock) :]) == summary(stock)


def test_a_bare_preload_writes_to_a_named_pipe(spawn):
    os.mkfifo("pipe")
    reader = spawn("sh", "-c", "cat pipe > piped.hltrace")
    run(DEPLOY / "aot", "blur", env={"LD_PRELOAD": SHIM, "HL_TRACE_FILE": "pipe"})
    assert reader.wait(60) == 0
    assert summary(reference.read("piped.hltrace")) == summary(by_halide(*BLUR)[1])


@pytest.mark.parametrize("program", ["aot", "static"])
def test_a_trace_file_is_still_written_under_record(program):
    packets = by_hlive(DEPLOY / program, "blur", env={"HL_TRACE_FILE": "own.hltrace"})[1]
    assert summary(reference.read("own.hltrace")) == summary(packets)


def test_a_trace_file_that_the_program_names_in_main_is_written():
    run(DEPLOY / "aot", "set:HL_TRACE_FILE=own.hltrace", "blur", env={"LD_PRELOAD": SHIM})
    assert summary(reference.read("own.hltrace")) == summary(by_halide(*BLUR)[1])


# ---- A shim of another hlive ----


def with_other_shim(program):
    """A copy of the program whose shim claims that its rings are version 99."""
    note = re.compile(rb"(\x06\0{7})[^\0]\0{3}(hlive\0)")
    changed, count = note.subn(rb"\1c\0\0\0\2", (DEPLOY / program).read_bytes())
    assert count == 1
    Path(program).write_bytes(changed)
    Path(program).chmod(0o755)
    return f"./{program}"


def test_the_preloaded_shim_tells_of_a_linked_one_of_another_version():
    result = hlive("record", "-o", "out.hlive", "--", with_other_shim("with_static_shim"), "blur", status=1)
    assert "was not traced: it has the shim of another hlive (its rings are version 99, ours " in result.stderr


def test_a_static_program_with_a_shim_of_another_version_takes_the_pipe():
    assert "a pipe as HL_TRACE_FILE" in described(with_other_shim("static_with_shim"), "blur")


def test_a_shim_tells_a_session_of_another_version_why_it_does_not_join():
    path = Path(os.environ["XDG_RUNTIME_DIR"]) / "other.session"
    head, rest = struct.pack("<4sI24x", b"sess", 99), bytes(4096)
    path.write_bytes(head + bytes(4 + 1024) + rest)
    with path.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        result = run(DEPLOY / "with_static_shim", "blur", env={"HLIVE_SESSION": path})
    assert (result.stdout, result.stderr) == (by_halide(*BLUR)[0], "")
    head_after, failures, failure, rest_after = struct.unpack("<32sI1024s4096s", path.read_bytes())
    assert (head_after, failures, rest_after) == (head, 1, rest)
    assert b"has the shim of another hlive" in failure and b"ours 99)" in failure


# ---- The pipe, for a fully static program ----


def test_a_static_program_is_recorded_through_a_pipe():
    assert_same_as_halide(DEPLOY / "static", "blur", "async")
    assert left_behind() == []


def test_the_pipe_is_filtered():
    hlive("record", "-o", "out.hltrace", "--func", "sums", "--region", "0:4,0:2", "--", DEPLOY / "static", "blur")
    kept = sorted((p.func, *p.coords) for p in reference.read("out.hltrace") if p.is_access)
    assert kept == [("sums", x, y) for x in range(4) for y in range(2)]


def test_the_pipe_tells_how_the_program_ended_and_spares_an_older_recording():
    hlive("record", "-o", "out.hlive", "--", DEPLOY / "static", "blur")
    before = hlive("info", "-t", "out.hlive").stdout
    assert "exit 0" in before and "a pipe as HL_TRACE_FILE" in before
    failed = hlive("record", "-o", "out.hlive", "--", DEPLOY / "static", "no such step", status=None)
    assert failed.returncode and "was not written" in failed.stderr
    assert hlive("info", "-t", "out.hlive").stdout == before


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_static_program_outlives_hlive(spawn, fate):
    steps = ["blur", "wait:read", *["blur"] * 40, "wait:read"]  # Several times what the pipes hold.
    recorder = spawn(HLIVE, "record", "-o", "out.hlive", "--", DEPLOY / "static", *steps, env={"HLIVE_TIMEOUT": "0.5"})
    first = recorder.stdout.readline()
    assert recorder.stdout.readline() == "waiting\n"
    recorder.send_signal(fate)
    recorder.stdin.write("..")
    recorder.stdin.flush()
    assert [recorder.stdout.readline() for _ in range(41)] == [first] * 40 + ["waiting\n"]
    if fate == signal.SIGSTOP:
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait(60) == 1
        assert "the rest of its events" in recorder.stderr.read()


# ---- The library itself ----


def test_the_shim_links_libc_alone_and_exports_only_its_list():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", SHIM).stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
    listed = set(re.findall(r"^\s+(\w+);", (ROOT / "shim" / "hook" / "exports.map").read_text(), re.MULTILINE))
    exported = {line.split()[-1].split("@")[0] for line in run("nm", "-D", "--defined-only", SHIM).stdout.splitlines()}
    assert exported - {"HLIVE_1"} == listed
    archive = run("nm", "-g", "--defined-only", SHIM.with_suffix(".a")).stdout
    assert {line.split()[-1] for line in archive.splitlines()} == listed


@pytest.mark.skipif(
    not (shutil.which("aarch64-linux-gnu-gcc") and shutil.which("qemu-aarch64")),
    reason="needs gcc-aarch64-linux-gnu and qemu-user",
)
@pytest.mark.plain_only
def test_an_aarch64_program_is_recorded_under_qemu():
    options = ["SYSTEM_NAME=Linux", "SYSTEM_PROCESSOR=aarch64", "C_COMPILER=aarch64-linux-gnu-gcc", "BUILD_TYPE=None"]
    run("cmake", "-S", ROOT, "-B", "arm", "-DHLIVE_TOOLS=OFF", "-DHLIVE_EXAMPLES=OFF", "-DHLIVE_WERROR=ON",
        *(f"-DCMAKE_{option}" for option in options))  # fmt: skip
    run("cmake", "--build", "arm", "-j2")
    sources = [JIT_PY.with_name(name) for name in ("main.c", "aot.c", "own.c")]
    include = (DEPLOY / "halide_include.txt").read_text()
    run("aarch64-linux-gnu-gcc", "-D_GNU_SOURCE", f"-I{include}", *sources, *DEPLOY.glob("arm_*.o"), "-lm", "-o", "aot")
    run("aarch64-linux-gnu-strip", "aot", "-o", "stripped")
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", f"LD_PRELOAD={Path('arm/libhlive.so').resolve()}"]
    expected = summary(by_halide(DEPLOY / "aot", "blur", "async", "blur")[1])
    for program in ("aot", "stripped"):
        output, packets = by_hlive(*qemu, program, "blur", "async", "own-trace", "blur", "counts")
        assert summary(packets) == expected
        assert tasks(packets) > 2 * TASKS and reference.faults(packets) == []
        assert re.search(r"events [1-9]\d+ foreign 0", output)
