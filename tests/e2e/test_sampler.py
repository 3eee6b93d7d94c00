"""The relay's samplers, seen in the recording itself. Times are processor times, so a loaded machine changes little."""

import os
import platform
import re
import signal
from collections import Counter
from pathlib import Path

import hlive_format
import pytest
from harness import HLIVE, PROGRAMS, SHIM, TIMEOUT, hlive, run, statistical, wait_until
from hlive_format import BEGIN_PIPELINE, BEGIN_TASK, END_PIPELINE, END_TASK, NOTE
from live import ask, child, finish, preloaded, read_line, recorder, stop_recorder, tell

SAMPLED, DENY = PROGRAMS / "sampled", PROGRAMS / "deny"
PIPELINE, KERNEL, POOL, ALLOCATOR, LIBM, SHIM_CODE, OTHER, UNKNOWN = range(8)
ALLOCATE, FREE, TASKS_A_RUN = 16, 17, 32
needs_ptrace = pytest.mark.skipif(platform.machine() != "x86_64", reason="sampling by ptrace is for x86-64")
# What hlive is denied. Where perf_event_open is refused anyway, the first two test ptrace as well.
SAMPLERS = ["nothing", "privilege", pytest.param("perf,privilege", marks=needs_ptrace)]


class Recording:
    def __init__(self, path="x.hlive"):
        data = Path(path).read_bytes()
        first = hlive_format.Block(hlive_format.chunks(data)[0])
        self.events = hlive_format.read(data)
        self.notes = {first.names[key]: text for _, key, text in first.notes}
        self.notes |= {event["func"]: event["text"] for event in self.events if event["kind"] == NOTE}
        self.samples = [probe for probe in hlive_format.probes(self.events) if probe["probe"] <= UNKNOWN]
        self.time = sum(sample["duration"] for sample in self.samples)
        self.codes = hlive_format.codes(self.events)
        lines = [line.split() for code in self.codes.values() for line in code[3].splitlines()]
        self.ranges = [range(int(start, 16), int(start, 16) + len(code) // 2) for start, code in lines]
        self.by_perf = self.notes.get("sampler", "").startswith("perf")

    def of(self, kind):
        return [sample for sample in self.samples if sample["probe"] == kind]

    def share(self, kind):
        return sum(sample["duration"] for sample in self.of(kind)) / self.time

    def is_in_code(self, address):
        return any(address in addresses for addresses in self.ranges)

    def assert_accounts_for(self, time):
        assert 0.75 < self.time / time < 1.25 if self.by_perf else 0.4 < self.time / time < 2.5


def record(denied, *command, env=None):
    """Returns the recording, and the processor time of the program's runs."""
    result = run(DENY, denied, HLIVE, "record", "--trace", "none", "-o", "x.hlive", "--", *command, env=env)
    return Recording(), int(result.stdout)


@pytest.mark.parametrize("denied", SAMPLERS)
@statistical
def test_samples_tell_where_the_runs_time_goes(denied):
    seen, time = record(denied, SAMPLED, "between", 400, env={"HLIVE_SAMPLE_RATE": 1999})
    assert seen.notes["sampler"] == f"{'perf' if seen.by_perf else 'ptrace'} 1999 Hz"
    assert ("perf_event_open is refused" in seen.notes.get("sampler_limits", "")) != seen.by_perf
    assert not (seen.by_perf and "perf" in denied)
    seen.assert_accounts_for(time)
    assert all(seen.share(kind) > 0.01 for kind in (PIPELINE, KERNEL, LIBM)) and seen.share(UNKNOWN) < 0.05
    assert all(seen.is_in_code(sample["address"]) for sample in seen.of(PIPELINE))
    assert all("sin" in sample["func"] or "libm" in sample["func"] for sample in seen.of(LIBM))
    assert sum(seen.is_in_code(sample["caller"]) for sample in seen.of(LIBM)) > 0.95 * len(seen.of(LIBM))
    assert any(seen.is_in_code(sample["address"]) for sample in seen.of(KERNEL))
    assert seen.of(ALLOCATOR) or not seen.by_perf  # Each free unmaps.
    assert len({sample["thread"] for sample in seen.samples}) > 1  # The pool's threads start during the first run.

    times = [event["time"] for event in seen.events if event["time"]]
    assert times == sorted(times)
    scopes, placed = {}, Counter()
    for event in seen.events:
        stack = scopes.setdefault(event["thread"], [])
        if event["kind"] in (BEGIN_PIPELINE, BEGIN_TASK):
            stack.append(event)
        elif event["kind"] in (END_PIPELINE, END_TASK):
            stack.pop()
        elif event["kind"] == hlive_format.PROBE:
            assert event["scope"] == (stack[-1]["id"] if stack else None)
            placed[event["index"], stack[-1]["kind"] if stack else None] += 1
    assert placed[LIBM, BEGIN_TASK] == len(seen.of(LIBM))  # Only the parallel loop calls sin.


@pytest.mark.parametrize("denied", SAMPLERS)
def test_a_child_is_sampled_after_exec_and_fork(denied):
    seen, time = record(denied, "sh", "-c", f"{SAMPLED} fork 80; true", env={"HLIVE_SAMPLE_RATE": 1999})
    seen.assert_accounts_for(time)
    runs = [event for event in seen.events if event["kind"] == BEGIN_PIPELINE]
    assert {sample["thread"][0] for sample in seen.samples} == {runs[0]["thread"][0]}
    assert seen.share(UNKNOWN) < 0.1 and seen.of(PIPELINE) + seen.of(LIBM)


def test_the_only_run_of_a_short_program_is_sampled():
    seen, time = record("privilege", SAMPLED, "run", 1, env={"HLIVE_SAMPLE_RATE": 9973, "HL_NUM_THREADS": 1})
    if not seen.by_perf:
        pytest.skip("perf_event_open is refused here")
    seen.assert_accounts_for(time)
    assert seen.of(LIBM)


@pytest.mark.parametrize("denied", SAMPLERS[1:])
@pytest.mark.parametrize("mode", ["calls", "signals"])
def test_system_calls_and_signals_are_left_alone(denied, mode):
    seen, _ = record(denied, SAMPLED, mode, 100, env={"HLIVE_SAMPLE_RATE": 10000})
    assert seen.of(LIBM)


def test_time_that_cannot_be_sampled_is_unknown_and_says_why():
    seen, _ = record("perf,ptrace", SAMPLED, "run", 100, env={"LSAN_OPTIONS": "detect_leaks=0"})  # It uses ptrace.
    # A worker may just have ended its task, and is then known to be waiting.
    assert {sample["probe"] for sample in seen.samples} - {POOL} == {UNKNOWN} and seen.share(UNKNOWN) > 0.8
    assert "ptrace was refused too" in seen.notes["sampler_limits"]


def record_with_stopped_relay(spawn, env):
    """Two bouts of runs, the second of which the relay sleeps through."""
    command = ["record", "--trace", "none", "-o", "x.hlive", "--", SAMPLED, "serve", 200]
    process = spawn(DENY, "privilege", HLIVE, *command, env={"HL_NUM_THREADS": 1, **env})
    time = int(read_line(process.stdout))
    relay = child(process, "hlive-relay")
    os.kill(relay, signal.SIGSTOP)
    try:
        tell(process)
        time += int(read_line(process.stdout))
    finally:
        os.kill(relay, signal.SIGCONT)
    process.communicate(timeout=TIMEOUT)
    return Recording(), time


def test_probes_that_a_full_ring_drops_are_counted(spawn):
    seen, _ = record_with_stopped_relay(spawn, {"HLIVE_RING_KB": 16, "HLIVE_TIMEOUT": 0.5})
    dropped = int(re.search(r"(\d+) allocations, frees or other probes were dropped", seen.notes["sampler_limits"])[1])
    runs = [event for event in seen.events if event["kind"] == BEGIN_PIPELINE]
    kept = [probe for probe in hlive_format.probes(seen.events) if probe["probe"] in (ALLOCATE, FREE)]
    lost = sum(event["count"] for event in seen.events if event["kind"] == hlive_format.GAP)
    packets = lost + sum(event["is_packet"] for event in seen.events)
    # Each run has two probes, and a begin and an end for itself and for each of its tasks.
    assert runs and dropped and (dropped + len(kept)) * (1 + TASKS_A_RUN) == packets


def test_samples_that_a_stopped_relay_misses_are_unknown(spawn):
    seen, time = record_with_stopped_relay(spawn, {"HLIVE_SAMPLE_RATE": 9973})
    if not seen.by_perf:
        pytest.skip("perf_event_open is refused here")
    assert seen.share(UNKNOWN) > 0.2 and seen.time > 0.75 * time


@pytest.mark.parametrize("denied", SAMPLERS[1:])
def test_attached_and_late_recorders_get_samples_and_code(denied, spawn):
    program = spawn(DENY, "privilege", SAMPLED, "serve", 80, env={"LD_PRELOAD": SHIM})
    read_line(program.stdout)
    first = spawn(DENY, denied, HLIVE, "record", "-o", "x.hlive", "-p", program.pid, env={"HLIVE_SAMPLE_RATE": 1999})
    assert "recording;" in read_line(first.stderr)
    tell(program)
    time = int(read_line(program.stdout))
    wait_until(lambda: os.path.exists("x.hlive") and os.path.getsize("x.hlive") > 1000, "the first events")
    late = recorder(spawn, program.pid, "late.hlive")
    tell(program)
    time += int(read_line(program.stdout))
    stop_recorder(late)
    stop_recorder(first)
    seen, seen_late = Recording(), Recording("late.hlive")
    seen.assert_accounts_for(time)
    assert seen_late.codes == seen.codes and len(seen.codes) == 1 and seen_late.samples
    finish(program)


def test_runs_that_trace_themselves_are_not_sampled(spawn):
    program = preloaded(spawn)
    process = recorder(spawn, program.pid, "x.hlive", "--region", "0:1", env={"HLIVE_SAMPLE_RATE": 9973})
    ask(program, "run 500000")
    stop_recorder(process)
    seen = Recording()
    assert seen.notes["sampler"] != "none" and any(event["kind"] == END_PIPELINE for event in seen.events)
    assert len(seen.samples) < 3


@needs_ptrace
def test_a_program_that_is_stopped_and_killed_under_ptrace_is_so_as_ever(spawn):
    command = ["record", "--trace", "none", "-o", "x.hlive", "--", SAMPLED, "serve", 50]
    process = spawn(DENY, "perf", HLIVE, *command, env={"HLIVE_SAMPLE_RATE": 10000})
    read_line(process.stdout)
    program = child(process, "sampled")
    tell(process, "\n" * 1000)
    read_line(process.stdout)
    os.kill(program, signal.SIGSTOP)
    wait_until(lambda: ") T" in Path(f"/proc/{program}/stat").read_text(), "the stop")
    os.kill(program, signal.SIGCONT)
    read_line(process.stdout)
    os.kill(program, signal.SIGKILL)
    process.communicate(timeout=TIMEOUT)
    assert Recording().notes["ended"] == "signal 9"


def test_a_bad_rate_is_refused():
    result = hlive("record", "-o", "x.hlive", "--", SAMPLED, "run", 1, env={"HLIVE_SAMPLE_RATE": "1k"}, status=1)
    assert "HLIVE_SAMPLE_RATE takes a number of samples a second from 10 to 10000, not '1k'" in result.stderr
