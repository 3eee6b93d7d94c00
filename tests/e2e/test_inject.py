"""Attaching to a program that was started without the shim, through ptrace."""

import contextlib
import ctypes
import fcntl
import os
import platform
import resource
import signal
from pathlib import Path

import pytest
import reference
from harness import HLIVE, PROGRAMS, PYTHON, ROOT, SHIM, hlive, run, wait_until

DEPLOY = PROGRAMS / "deploy"
JIT_PY = ROOT / "tests" / "e2e" / "programs" / "deploy" / "jit.py"
TRACED = {"HL_JIT_TARGET": "host-trace_all", "HL_TRACE_FILE": os.devnull}
PR_CAPBSET_DROP, PR_SET_PTRACER, CAP_SYS_PTRACE, PTRACE_SEIZE = 24, 0x59616D61, 19, 0x4206
libc = ctypes.CDLL(None)
yama = Path("/proc/sys/kernel/yama/ptrace_scope")

pytestmark = [
    pytest.mark.skipif(platform.machine() != "x86_64", reason="injection is for x86-64"),
    pytest.mark.skipif(yama.exists() and int(yama.read_text()) > 1, reason="this system forbids ptrace"),
]


def allow_this_test():
    """Yama lets only a process's ancestors trace it, unless it names another whose descendants may."""
    libc.prctl(PR_SET_PTRACER, ctypes.c_ulong(os.getppid()), 0, 0, 0)


@pytest.fixture
def waiting(spawn):
    """Starts a program without the shim, and returns once it has reached its first "wait:" step."""

    def start(*command, env=None):
        program = spawn(*command, env={**TRACED, **(env or {})}, preexec_fn=allow_this_test)
        while (line := program.stdout.readline()) != "waiting\n":
            assert line, program.stderr.read()
        return program

    return start


def attach(spawn, program, output="out.hltrace"):
    layout = ["--layout", "24"] if output.endswith(".hltrace") else []
    recorder = spawn(HLIVE, "record", "-o", output, *layout, "-p", program.pid)
    line = recorder.stderr.readline()
    assert "recording" in line, line
    return recorder


def finish(program, recorder=None):
    """Lets the program go on to its end, and returns the lines that it printed since it waited."""
    program.stdin.write(".")
    program.stdin.close()
    lines = set(program.stdout)
    assert program.wait(60) == 0, program.stderr.read()
    assert not recorder or recorder.wait(60) == 0, recorder.stderr.read()
    return lines


@pytest.fixture
def blur():
    """The line that one blur prints, and the digest of its accesses."""
    line = run(DEPLOY / "aot", "blur", env={"HL_TRACE_FILE": "stock.hltrace"}).stdout
    return line, reference.digest(reference.read("stock.hltrace"))


def assert_one_blur(program, recorder, blur):
    assert finish(program, recorder) == {blur[0]}
    packets = reference.read("out.hltrace")
    assert reference.digest(packets) == blur[1]
    assert reference.counts(packets)["begin_parallel_task"] == 4
    assert reference.faults(packets) == []


@pytest.mark.parametrize("way", ["read", "poll", "epoll", "malloc", "loader"])
def test_the_program_is_unharmed_wherever_it_is(spawn, waiting, blur, way):
    program = waiting(DEPLOY / "aot", f"wait:{way}", "blur")  # It has one thread, so that one must be borrowed.
    assert_one_blur(program, attach(spawn, program), blur)


@pytest.mark.parametrize("way", ["read", "malloc"])
def test_signals_that_come_meanwhile_do_no_harm(spawn, waiting, blur, way):
    program = waiting(DEPLOY / "aot", "timer", f"wait:{way}", "blur")
    assert_one_blur(program, attach(spawn, program), blur)


@pytest.mark.parametrize(
    "command",
    [
        [DEPLOY / "stripped", "blur", "wait:read", "blur"],
        [DEPLOY / "opener", "wait:read", f"open:{DEPLOY / 'libhidden.so'}", "blur"],
        [DEPLOY / "jit", "blur", "wait:read", "blur"],
        [DEPLOY / "jit", "wait:read", "blur"],
        [PYTHON, JIT_PY, "import", "blur", "wait:read", "blur"],
    ],
    ids=["stripped", "library-later", "jit-compiled", "jit-later", "python"],
)
def test_each_kind_of_program_can_be_attached_to(spawn, waiting, blur, command):
    program = waiting(*command)
    assert_one_blur(program, attach(spawn, program), blur)


def test_viewers_that_come_at_once_take_turns_to_load_the_shim(spawn, waiting, blur):
    program = waiting(DEPLOY / "aot", "wait:malloc", "blur")
    turn = os.open(f"/proc/{program.pid}", os.O_RDONLY)  # As if one more had come first, so that all start together.
    fcntl.flock(turn, fcntl.LOCK_EX)
    recorders = [spawn(HLIVE, "record", "-o", f"{i}.hltrace", "-p", program.pid) for i in range(6)]
    for recorder in recorders:
        wait_until(lambda pid=recorder.pid: has_open(pid, f"/proc/{program.pid}"), "it to wait for its turn")
    assert "libhlive" not in Path(f"/proc/{program.pid}/maps").read_text()
    os.close(turn)
    for recorder in recorders:
        assert "recording;" in (line := recorder.stderr.readline()), line
    finish(program)
    for i, recorder in enumerate(recorders):
        assert recorder.wait(60) == 0 and reference.digest(reference.read(f"{i}.hltrace")) == blur[1]


def has_open(pid, path):
    with contextlib.suppress(FileNotFoundError):
        return any(os.readlink(link) == path for link in Path(f"/proc/{pid}/fd").iterdir())


def test_the_program_keeps_its_own_trace_file(spawn, waiting, blur):
    program = waiting(DEPLOY / "aot", "wait:read", "blur", env={"HL_TRACE_FILE": "own.hltrace"})
    assert_one_blur(program, attach(spawn, program), blur)
    assert reference.digest(reference.read("own.hltrace")) == blur[1]


def test_a_handler_that_was_set_before_is_kept(spawn, waiting):
    steps = ["own-trace", "own-task", "blur", "wait:read", "blur", "counts"]
    program = waiting(DEPLOY / "stripped", *steps)
    assert finish(program, attach(spawn, program)) == finish(waiting(DEPLOY / "stripped", *steps))
    assert reference.counts(reference.read("out.hltrace"))["begin_pipeline"] == 1


@pytest.mark.parametrize("name", ["aot", "jit"])
def test_a_busy_program_is_recorded_and_left_running(waiting, blur, name):
    program = waiting(DEPLOY / name, "blur", "wait:blur")

    def records_a_whole_run():
        hlive("record", "-o", "out.hlive", "-p", program.pid, "--duration", "0.05")
        hlive("convert", "out.hlive", "out.hltrace", "--layout", "24", status=None)
        packets = reference.read("out.hltrace", 24) if Path("out.hltrace").exists() else []
        return reference.counts(packets).get("end_pipeline", 0) > 1

    wait_until(records_a_whole_run, "a recording with a whole run in it")
    assert str(program.pid) in hlive("ps").stdout
    assert finish(program) == {blur[0]}


def refusal(program, **options):
    message = hlive("record", "-o", "out.hlive", "-p", program.pid, status=1, **options).stderr
    assert not Path("out.hlive").exists()
    return message


def build_host(compiler, *flags):
    sources = [JIT_PY.parent / name for name in ("main.c", "aot.c", "own.c")]
    include = (DEPLOY / "halide_include.txt").read_text()
    run(compiler, *flags, "-w", "-D_GNU_SOURCE", "-I", include, *sources, *DEPLOY.glob("host_*.o"), "-lm", "-o", "host")
    return "./host"


SANITIZED = {
    "gcc-address": ["gcc", "-fsanitize=address"],
    "gcc-address-static": ["gcc", "-fsanitize=address", "-static-libasan", "-s"],
    "clang-address": ["clang", "-fsanitize=address"],
    "gcc-leak": ["gcc", "-fsanitize=leak"],
}


@pytest.mark.plain_only
@pytest.mark.parametrize("name", SANITIZED)
def test_a_program_with_a_sanitizer_of_the_heap_is_attached_to(spawn, waiting, blur, name):
    host = build_host(*SANITIZED[name])
    for way in "read", "malloc":
        program = waiting(host, "blur", f"wait:{way}", "blur")
        assert_one_blur(program, attach(spawn, program), blur)
        assert program.stderr.read() == ""


@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("checker", "build"),
    [
        ("ThreadSanitizer", ["gcc", "-fsanitize=thread"]),
        ("ThreadSanitizer", ["gcc", "-fsanitize=thread", "-static-libtsan", "-s"]),
        ("ThreadSanitizer", ["clang", "-fsanitize=thread"]),
        ("MemorySanitizer", ["clang", "-fsanitize=memory"]),
        ("Valgrind", None),
    ],
)
def test_a_program_that_would_not_survive_is_left_alone_and_the_advice_works(spawn, waiting, checker, build):
    command = [build_host(*build)] if build else ["valgrind", "-q", "--tool=none", DEPLOY / "aot"]
    program = waiting(*command, "wait:read")
    message = refusal(program)
    assert f"runs under {checker}" in message and f"LD_PRELOAD={SHIM}" in message
    finish(program)
    # These sanitizers have their own quarrel with the threads and buffers of a pipeline that was built without them.
    options = {"HL_NUM_THREADS": 1, "HL_TRACE_FILE": None, "MSAN_OPTIONS": "exitcode=0"}
    program = waiting(*command, "wait:read", "blur", env={"LD_PRELOAD": SHIM, **options})
    finish(program, attach(spawn, program))
    assert reference.counts(reference.read("out.hltrace"))["begin_pipeline"] == 1


def test_a_program_that_may_start_no_thread_is_unharmed_and_the_cause_is_named(waiting):
    program = waiting(DEPLOY / "aot", "wait:read")
    pages = int(Path(f"/proc/{program.pid}/statm").read_text().split()[0])
    for room, cause in (0, "Cannot allocate memory"), (1 << 20, "Resource temporarily unavailable"):
        resource.prlimit(program.pid, resource.RLIMIT_AS, (pages * resource.getpagesize() + room, -1))
        assert refusal(program).strip().endswith(cause)
    finish(program)


def test_a_refusal_says_what_to_do(waiting):
    program = waiting(DEPLOY / "aot", "private", "wait:read")
    message = refusal(program, preexec_fn=lambda: libc.prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE, 0, 0, 0))
    assert "ptrace was refused" in message and f"LD_PRELOAD={SHIM}" in message
    finish(program)


def test_a_debugger_in_the_way_is_named(waiting):
    program = waiting(DEPLOY / "aot", "wait:read")
    assert libc.ptrace(PTRACE_SEIZE, program.pid, None, None) == 0
    assert f"traced by process {os.getpid()}" in refusal(program)
    finish(program)


def test_a_stopped_program_stays_stopped(waiting):
    program = waiting(DEPLOY / "aot", "wait:read")
    program.send_signal(signal.SIGSTOP)
    os.waitpid(program.pid, os.WUNTRACED)
    assert "continue it first" in refusal(program)
    wait_until(lambda: "T (stopped)" in Path(f"/proc/{program.pid}/status").read_text(), "the program to be stopped")
    program.send_signal(signal.SIGCONT)
    finish(program)


def test_a_static_program_is_left_alone(waiting):
    program = waiting(DEPLOY / "static", "wait:read")
    assert "start it under `hlive run`" in refusal(program)
    finish(program)
