"""Whatever happens to the program, its events are kept; whatever happens to hlive, the program is unharmed."""

import os
import random
import re
import resource
import signal
from pathlib import Path

import pytest
import reference
from harness import HLIVE, SHIM, hlive, run, stats, wait_until
from live import (BEYOND_BUFFERS, STEPPER, ask, child, connect, finish, info, packets, preloaded, read_line, recorder, relay_socket, request, stop_recorder, summary, tell, viewer)  # fmt: skip

IMPATIENT = {"HLIVE_TIMEOUT": 0.5}
PATIENT = {"HLIVE_TIMEOUT": 3600}


@pytest.mark.parametrize(
    "how, status, words",
    [("exit", 3, "status 3"), ("_exit", 4, "status 4"), ("abort", 134, "SIGABRT"), ("segv", 139, "SIGSEGV"), ("kill", 137, "SIGKILL")],
)  # fmt: skip
def test_a_death_in_mid_pipeline_loses_nothing_and_is_located(how, status, words):
    errors = hlive("record", "-o", "x.hltrace", STEPPER, f"{how} 5000 4321", status=status).stderr
    assert [p.coords[0] for p in reference.read("x.hltrace") if p.is_access] == list(range(4321))
    assert words in errors
    assert [line.strip() for line in errors.splitlines()[2:]] == [
        "last access: store source(4320) = 4420",
        "in produce source over 0:5000",
        "in realization source over 0:5000",
        "in realization doubled over 0:5000",
        "in pipeline chain",
    ]


def test_the_backtrace_has_each_thread_even_behind_a_script():
    script = ["sh", "-c", '"$0" "meet 16"; exit $?', STEPPER]
    errors = hlive("record", "-o", "x.hlive", *script, status=134).stderr
    assert sorted(re.findall(r"store row_source\((\d+)\)", errors)) == ["10", "2"]
    assert errors.count("in task") == 2


@pytest.mark.parametrize("whole_group", [True, False])
def test_ctrl_c_leaves_a_whole_file(spawn, whole_group):
    heed_interrupts = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    recording = spawn(HLIVE, "record", "-o", "x.hlive", STEPPER, start_new_session=True, preexec_fn=heed_interrupts)
    ask(recording, "hold 100 40", "holding")
    (os.killpg if whole_group else os.kill)(recording.pid, signal.SIGINT)
    recording.wait(60)
    assert "SIGINT" in finish(recording, 130)
    found = info("x.hlive")
    assert (found["packets"], found["complete"]) == (6 + 40, True)


def test_killing_hlive_leaves_the_program_running_and_a_file_that_says_so(spawn):
    recording = spawn(HLIVE, "record", "-o", "x.hlive", STEPPER, env=PATIENT)
    ask(recording, "run 100")
    recording.kill()
    wait_until(lambda: "hlive was killed" in hlive("info", "-t", "x.hlive", status=None).stderr, "the file")
    ask(recording, f"run {BEYOND_BUFFERS}")
    found = info("x.hlive")
    assert (found["packets"], found["complete"]) == (packets(100), False)


def test_a_killed_relay_releases_the_program(spawn):
    recording = spawn(HLIVE, "record", "-o", "x.hlive", STEPPER, env=IMPATIENT)
    ask(recording, "run 100")
    os.kill(child(recording, "hlive-relay"), signal.SIGKILL)
    ask(recording, f"run {BEYOND_BUFFERS}")
    assert "relay was killed" in finish(recording, 1)


def test_a_stopped_relay_releases_the_program_and_counts_the_gap(spawn):
    recording = spawn(HLIVE, "record", "-o", "x.hlive", STEPPER, env={"HLIVE_TIMEOUT": 2})
    ask(recording, "run 100")
    relay = child(recording, "hlive-relay")
    os.kill(relay, signal.SIGSTOP)
    try:
        ask(recording, f"run {BEYOND_BUFFERS}")
    finally:
        os.kill(relay, signal.SIGCONT)
    errors = finish(recording, 1)
    assert "were lost" in errors and "unfinished" not in errors
    found = info("x.hlive")
    assert found["lost"] > 0 and found["packets"] + found["lost"] == packets(100, BEYOND_BUFFERS)
    assert {row["partial"] for row in stats("x.hlive").values()} == {True}


def test_record_does_not_wait_for_ever_on_a_stopped_relay(spawn):
    recording = spawn(HLIVE, "record", "-o", "x.hlive", STEPPER, env=IMPATIENT)
    ask(recording, "run 100")
    relay = child(recording, "hlive-relay")
    os.kill(relay, signal.SIGSTOP)
    try:
        assert "relay has stopped" in finish(recording, 1)
    finally:
        os.kill(relay, signal.SIGKILL)


def test_a_killed_viewer_releases_the_program_at_once(spawn):
    program = preloaded(spawn)
    paused = viewer(spawn, program.pid, "lossless", env=PATIENT)
    tell(program, f"run {BEYOND_BUFFERS}")
    paused.kill()
    assert read_line(program.stdout) == "done"


def test_a_stopped_viewer_releases_the_program_and_gets_the_gap(spawn):
    program = preloaded(spawn)
    stopped = viewer(spawn, program.pid, "lossless", env=IMPATIENT)
    stopped.send_signal(signal.SIGSTOP)
    ask(program, f"run {BEYOND_BUFFERS}")
    finish(program)
    stopped.send_signal(signal.SIGCONT)
    tell(stopped, "go")
    seen = summary(stopped)
    assert seen["lost"] > 0 and seen["packets"] + seen["lost"] == packets(BEYOND_BUFFERS)
    assert stopped.returncode == 1


def test_never_block_accounts_for_every_event_that_a_ring_drops(spawn):
    program = preloaded(spawn)
    watching = viewer(spawn, program.pid, "never-block", env=PATIENT)
    tell(watching, "go")
    relay = child(watching, "hlive-relay")
    os.kill(relay, signal.SIGSTOP)
    try:
        ask(program, f"run {BEYOND_BUFFERS}")
    finally:
        os.kill(relay, signal.SIGCONT)
    ask(program, "run 1000")
    finish(program)
    seen = summary(watching)
    assert seen["lost"] > 0 and seen["packets"] + seen["lost"] == packets(BEYOND_BUFFERS, 1000)
    assert (seen["strays"], watching.returncode) == (0, 0)


@pytest.mark.parametrize("name", ["x.hltrace", "x.hlive"])
def test_a_file_that_can_grow_no_more_is_valid_up_to_there(spawn, name):
    recording = spawn(HLIVE, "record", "-o", name, STEPPER)
    ask(recording, "run 100")
    wait_until(lambda: Path(name).stat().st_size > 100, "the first events")
    limit = Path(name).stat().st_size + 5000
    resource.prlimit(child(recording, "hlive-relay"), resource.RLIMIT_FSIZE, (limit, limit))
    ask(recording, "run 500000")
    assert "the recording failed" in finish(recording, 1)
    assert packets(100) <= info(name)["packets"] < packets(100, 500000)


def test_a_full_disk_is_reported_and_the_program_finishes():
    result = hlive("record", "-o", "/dev/full", "--layout", "28", STEPPER, "run 500000", status=1)
    assert result.stdout == "done\n" and "No space left" in result.stderr
    bare = run(STEPPER, "run 500000", env={"LD_PRELOAD": SHIM, "HL_TRACE_FILE": "/dev/full"})
    assert bare.stdout == "done\n" and "No space left" in bare.stderr


def test_a_closed_pipe_is_reported_and_the_program_finishes(spawn):
    os.mkfifo("x.hltrace")
    spawn("head", "-c", "100", "x.hltrace", text=False)
    result = hlive("record", "-o", "x.hltrace", STEPPER, "run 500000", status=1)
    assert result.stdout == "done\n" and "Broken pipe" in result.stderr


def test_an_unwritable_path_is_refused_before_the_program_starts():
    result = hlive("record", "-o", "missing/x.hlive", "touch", "started", status=1)
    assert "missing/x.hlive" in result.stderr and not Path("started").exists()


@pytest.mark.parametrize("command, status", [(["./missing"], 1), (["sh", "-c", "./missing"], 127)])
def test_a_program_that_does_not_start_leaves_the_files_as_they_were(command, status):
    hlive("record", "-o", "old.hlive", STEPPER, "run 5")
    for name in ("old.hlive", "new.hlive"):
        assert "missing" in hlive("record", "-o", name, *command, status=status).stderr
    assert info("old.hlive")["packets"] == packets(5) and not Path("new.hlive").exists()


def test_rubbish_on_the_socket_harms_nobody(spawn):
    program = preloaded(spawn)
    first = recorder(spawn, program.pid, "first.hlive")
    path, noise = relay_socket(), random.Random(1)
    assert b"does not speak" in request(path, b"hello")
    assert b"version 1" in request(path, b"HLWP\1\4")
    for kind in range(12):
        assert request(path, b"HLWP\4" + bytes([kind]) + noise.randbytes(40)).startswith(b"HLWP\4\0")
    # The last two hang up before the handshake, which makes NNG 1.5 stop listening.
    for rubbish in (noise.randbytes(999), b"\0SP\0\0\x30\0\0\1" + b"\xff" * 64, b"", b""):
        with connect(path) as peer:
            peer.send(rubbish)
    ask(program, "run 10")
    second = recorder(spawn, program.pid, "second.hlive")
    ask(program, "run 20")
    assert stop_recorder(first) + stop_recorder(second) == ""
    assert info("first.hlive")["packets"] == packets(10, 20)
    assert info("second.hlive")["packets"] >= packets(20)
