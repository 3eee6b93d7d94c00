"""A process is traced whatever it does to itself. Where it is not, or the stream ends early, the message, the exit
status and the file all say so."""

import os
import pty
import resource
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile

import pytest
import reference
from harness import BUILD, HLIVE, PROGRAMS, SHIM, hlive, run, stats, wait_until
from live import STEPPER, ask, child, finish, info, packets, preloaded, read_line, recorder, run_dir, tell

FORMATS = ["x.hlive", "x.hltrace"]
TINY = {"HLIVE_RING_KB": 16}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user or its root folder")

# The steps of a server, which runs an ahead-of-time pipeline. Its first argument is a folder that anybody can read.
SERVER = """
import ctypes, glob, os, resource, shutil, sys, time

def serve(size):
    ctypes.CDLL(sys.argv[1] + "/pipelines.so").run_pipeline(size, 0)

def in_workers(*steps, count=1):
    for _ in range(count):
        if os.fork() == 0:
            for step in steps:
                step()
            os._exit(0)
    assert [os.wait()[1] for _ in range(count)] == [0] * count

def work():
    serve(3000)

def drop_root():
    os.setgid(65534)
    os.setuid(65534)

def use_up_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))

def change_root():
    os.chroot(sys.argv[1])

def remove_run_dir():
    while not any(map(os.path.getsize, glob.glob("x.hl*"))):  # Until the relay has found the master's rings.
        time.sleep(0.01)
    shutil.rmtree(os.environ["XDG_RUNTIME_DIR"] + "/hlive", ignore_errors=True)

def exec_stepper():
    os.environ["LD_PRELOAD"] = sys.argv[1] + "/libhlive.so"
    os.execl(sys.argv[1] + "/stepper", "stepper", "run 5")
"""


@pytest.fixture
def server():
    """server(code) is the command of a server that runs that code."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copy(next(BUILD.rglob("libguest_pipelines.so")), f"{folder}/pipelines.so")
        for file in (SHIM, STEPPER):
            shutil.copy(file, folder)
        yield lambda code: [sys.executable, "-c", SERVER + code, folder]


@pytest.fixture
def attach_between(server, spawn):
    """Starts a server, and gives the recorder that attached to it between two pieces of code."""

    def attach(before, after):
        program = spawn(*server(f"{before}; print('done', flush=True); input(); {after}"), env={"LD_PRELOAD": SHIM})
        assert read_line(program.stdout) == "done"
        attached = recorder(spawn, program.pid, "x.hlive")
        tell(program)
        return attached

    return attach


def assert_whole(path, *sizes):
    found = info(path)
    assert (found["runs"], found["lost"], found["complete"]) == (len(sizes), 0, True)
    assert found["packets"] == packets(*sizes)


def assert_incomplete(path, cause, *sizes):
    found = info(path)
    assert (found["packets"], found["complete"]) == (packets(*sizes), False)
    assert cause in " ".join(found["warnings"])


def wait_for_packets(path, count):
    wait_until(lambda: f'"packets": {count},' in hlive("info", "-t", path, "--json", status=None).stdout, "the events")


@pytest.mark.parametrize(
    "step",
    [
        pytest.param("drop_root", marks=needs_root),
        pytest.param("change_root", marks=needs_root),
        "use_up_files",
        "remove_run_dir",
    ],
)
@pytest.mark.parametrize("shape", ["in_workers({}, work, count=4)", "{}(); in_workers(work, count=4)"])
def test_the_workers_of_a_server_are_traced(server, step, shape):
    result = hlive("record", "-o", "x.hlive", *server(f"serve(10); {shape.format(step)}; serve(20)"), env=TINY)
    assert result.stderr == ""
    assert_whole("x.hlive", 10, *[3000] * 4, 20)


@needs_root
def test_a_worker_may_load_halide_only_after_it_has_dropped_root(server):
    check = "assert os.stat(os.environ['HLIVE_SESSION']).st_mode & 0o077 == 0"
    hlive("record", "-o", "x.hlive", *server(f"in_workers(drop_root, work, count=2); {check}"))
    assert_whole("x.hlive", 3000, 3000)


@needs_root
def test_workers_that_drop_root_are_traced_under_an_attachment(attach_between):
    finish(attach_between("serve(1)", "in_workers(drop_root, work, count=2)"))
    assert_whole("x.hlive", 3000, 3000)


@needs_root
def test_a_worker_that_drops_root_still_reaches_the_bare_trace_file(server):
    environment = {"LD_PRELOAD": SHIM, "HL_TRACE_FILE": "x.hltrace"}
    run(*server("serve(10); in_workers(drop_root, work); serve(20)"), env=environment)
    assert len(reference.read("x.hltrace")) == packets(10, 3000, 20)


@needs_root
def test_attaching_to_a_program_that_has_dropped_root_since_it_started_says_so(attach_between):
    assert "changed its user" in finish(attach_between("serve(1); drop_root()", "work()"), 1)
    assert_incomplete("x.hlive", "changed its user")


@pytest.mark.parametrize("path", FORMATS)
@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        pytest.param("drop_root, exec_stepper", "started as user 65534", marks=needs_root),
        ("remove_run_dir, exec_stepper", "the run directory was removed"),
        ("lambda: resource.setrlimit(resource.RLIMIT_AS, (0, 0)), lambda: run(5, 0)", "cannot make shared memory"),
    ],
)
def test_a_process_that_cannot_be_traced_is_named(server, path, steps, cause):
    load = "run = ctypes.CDLL(sys.argv[1] + '/pipelines.so').run_pipeline"
    errors = hlive("record", "-o", path, *server(f"{load}; serve(10); in_workers({steps}); serve(20)"), status=1).stderr
    assert "was not traced" in errors and cause in errors
    assert_incomplete(path, cause, 10, 20)


def test_only_who_has_the_key_can_say_that_a_process_was_not_traced(spawn):
    recording = spawn(HLIVE, "record", "-o", "x.hlive", "sh", "-c", 'echo $HLIVE_SESSION_KEY; exec "$0"', STEPPER)
    key = int(read_line(recording.stdout), 16)
    ask(recording, "run 10")
    reports = [struct.pack("Q1008s", key + 1, b"untrue"), b"", b"x" * 5000, struct.pack("Q1008s", key, b"heard")]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        for report in reports:
            sender.sendto(report, f"\0hlive-{next(run_dir().glob('*.session')).stem}")
    assert finish(recording, 1) == "hlive: the recording is incomplete: heard\n"


def test_a_program_is_traced_on_after_the_run_directory_has_been_removed(spawn):
    recording = spawn(HLIVE, "record", "-o", "x.hlive", STEPPER, env=TINY)
    ask(recording, "run 100")
    wait_for_packets("x.hlive", packets(100))
    shutil.rmtree(run_dir())
    ask(recording, "run 200000")
    assert finish(recording) == ""
    assert_whole("x.hlive", 100, 200000)


@pytest.mark.plain_only
def test_a_process_whose_rings_the_relay_cannot_map_runs_on(spawn):
    script = '"$0" "run 10"; read line; HLIVE_MAX_THREADS=16384 "$0" "run 200000"'
    recording = spawn(HLIVE, "record", "-o", "x.hlive", "sh", "-c", script, STEPPER, env={"HLIVE_TIMEOUT": 3600})
    assert read_line(recording.stdout) == "done"
    resource.prlimit(child(recording, "hlive-relay"), resource.RLIMIT_AS, (8 << 30, 8 << 30))
    ask(recording)
    assert "could not map its shared memory" in finish(recording, 1)
    assert_incomplete("x.hlive", "could not map its shared memory", 10)


@pytest.mark.parametrize("path", FORMATS)
@pytest.mark.parametrize(("number", "cause"), [(signal.SIGTERM, "told to stop"), (signal.SIGKILL, "was killed")])
def test_a_relay_that_is_ended_between_two_runs(spawn, path, number, cause):
    recording = spawn(HLIVE, "record", "-o", path, STEPPER)
    ask(recording, "run 100")
    wait_for_packets(path, packets(100))
    os.kill(child(recording, "hlive-relay"), number)
    assert "tracing has stopped" in read_line(recording.stderr)
    ask(recording, "run 100")
    assert cause in finish(recording, 1)
    assert_incomplete(path, "cut short" if (path, number) == ("x.hlive", signal.SIGKILL) else cause, 100)


@pytest.mark.parametrize("path", FORMATS)
@pytest.mark.parametrize(("number", "cause"), [(signal.SIGTERM, "told to stop"), (signal.SIGKILL, "was lost")])
def test_the_relay_of_an_attachment_that_is_ended(spawn, path, number, cause):
    program = preloaded(spawn)
    attached = recorder(spawn, program.pid, path)
    ask(program, "run 100")
    wait_for_packets(path, packets(100))
    os.kill(child(attached, "hlive-relay"), number)
    assert cause in finish(attached, 1)
    assert_incomplete(path, cause, 100)


def test_an_attached_program_that_calls_exec_has_not_ended(attach_between):
    said = finish(attach_between("work()", "work(); os.execlp('cat', 'cat')"), 1)
    assert "called exec and ran on" in said and "has ended" not in said
    assert_incomplete("x.hlive", "called exec", 3000)
    assert info("x.hlive")["ended"] is None


def test_nor_is_an_exec_missed_if_the_new_program_ends_before_the_relay_looks(server, spawn):
    program = spawn(*server("work(); print('done', flush=True); input(); exec_stepper()"), env={"LD_PRELOAD": SHIM})
    assert read_line(program.stdout) == "done"
    attached = recorder(spawn, program.pid, "x.hlive", env={"HLIVE_TIMEOUT": 60})
    relay = child(attached, "hlive-relay")
    os.kill(relay, signal.SIGSTOP)
    try:
        tell(program)
        finish(program)
    finally:
        os.kill(relay, signal.SIGCONT)
    assert "called exec" in finish(attached, 1)
    assert_incomplete("x.hlive", "called exec")


def test_every_reader_of_an_incomplete_recording_says_so(server):
    hlive("record", "-o", "x.hlive", *server("serve(10); in_workers(remove_run_dir, exec_stepper)"), status=1)
    for command in ("info", "list", "stats", "dot", "dump", "report"):
        assert "x.hlive is incomplete: process" in hlive(command, "-t", "x.hlive").stderr
    assert {row["partial"] for row in stats("x.hlive").values()} == {True}
    assert "x.hlive is incomplete" in hlive("diff", "x.hlive", "x.hlive", status=1).stderr
    for layout in (24, 28):
        hlive("convert", "x.hlive", f"{layout}.hltrace", "--layout", layout)
        last = reference.read(f"{layout}.hltrace")[-1]
        assert (last.kind, last.func) == ("tag", "hlive: incomplete")
        hlive("convert", f"{layout}.hltrace", f"{layout}.hlive")
        assert_incomplete(f"{layout}.hlive", "was not traced", 10)


def test_what_is_converted_from_a_file_that_is_cut_short_is_incomplete():
    hlive("record", "-o", "cut.hlive", STEPPER, "run 10")
    os.truncate("cut.hlive", os.path.getsize("cut.hlive") - 1)
    for path in FORMATS:
        hlive("convert", "cut.hlive", path)
        assert_incomplete(path, "converted from was cut short", 10)


def test_a_daemon_that_outlives_the_program_makes_the_recording_incomplete(server, spawn):
    code = "serve(10)\nif os.fork() == 0:\n    input()\n    work()\n    print('done')"
    recording = spawn(HLIVE, "record", "-o", "x.hlive", *server(code))
    assert recording.wait(60) == 1
    ask(recording)
    errors = finish(recording, 1)
    assert "outlived the program" in errors and "still running" in errors
    assert_incomplete("x.hlive", "outlived the program", 10)


STATIC_DAEMON = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
/* hlive takes a static program with this message in it for one of Halide's. */
const char message[] = "Could not write to trace file";
int main(void) { return !fopen(getenv("HL_TRACE_FILE"), "a") || (fork() == 0 && getchar()); }
"""


def test_so_does_the_daemon_of_a_static_program(spawn):
    run("cc", "-static", "-x", "c", "-", "-o", "daemon", input=STATIC_DAEMON)
    recording = spawn(HLIVE, "record", "-o", "x.hlive", "./daemon")
    assert recording.wait(60) == 1
    assert "outlived the program" in finish(recording, 1)
    assert_incomplete("x.hlive", "outlived the program")


def test_what_the_shim_cannot_see_is_told_on_a_terminal():
    command = ["record", "-o", "x.hlive", PROGRAMS / "deploy" / "static", "blur"]
    assert hlive(*command).stderr == ""
    screen, terminal = pty.openpty()
    hlive(*command, stdout=subprocess.DEVNULL, stderr=terminal)
    assert b"The program is static" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


@pytest.mark.plain_only
@pytest.mark.parametrize("kilobytes", [12000, 16000, 20000, 30000])
def test_under_a_low_limit_on_address_space_a_recording_is_whole_or_says_that_it_is_not(kilobytes):
    limit = f'ulimit -v {kilobytes}; exec "$@"'
    result = run("sh", "-c", limit, "sh", HLIVE, "record", "-o", "x.hlive", STEPPER, "run 200000", status=None)
    assert result.stdout == "done\n" and "cannot start a thread" not in result.stderr
    if result.returncode == 0:
        assert_whole("x.hlive", 200000)
    else:
        assert result.stderr and '"complete": true' not in hlive("info", "-t", "x.hlive", "--json", status=None).stdout
