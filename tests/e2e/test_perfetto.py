"""The export, read by the rules of Perfetto's JSON importer. Its own program would have to be downloaded."""

import json
from pathlib import Path

import pytest
from harness import FIXTURES, PROGRAMS, hlive, hlive_json, wait_until
from live import BEYOND_BUFFERS, is_quiet, preloaded, read_line, summary, tell, viewer


def nanoseconds(microseconds):
    return int(microseconds * 1000)


def imported_slices(recording):
    """Fails on what the importer would drop, or show as a nameless process or thread."""
    hlive("convert", recording, "x.json")
    events = json.loads(Path("x.json").read_text())["traceEvents"]
    assert {e["pid"] for e in events} == {e["pid"] for e in events if e["name"] == "process_name"}
    assert all(0 <= e.get("tid", 0) < 2**32 and (e["ph"] == "M" or e["ts"] >= 0) for e in events)
    assert min(e["ts"] for e in events if "ts" in e) == 0
    stacks = {(e["pid"], e["tid"]): [] for e in events if e["name"] == "thread_name"}
    slices = sorted((e for e in events if e["ph"] == "X"), key=lambda e: (e["ts"], -e["dur"]))
    for e in slices:
        start, stack = nanoseconds(e["ts"]), stacks[e["pid"], e["tid"]]
        assert (start, nanoseconds(e["dur"])) == (round(e["ts"] * 1000), round(e["dur"] * 1000))
        while stack and stack[-1] <= start:
            stack.pop()
        stack.append(start + nanoseconds(e["dur"]))
        assert stack[-1] == min(stack), f"{e} outlasts its parent"
    return slices


@pytest.mark.parametrize("case", ["blur_parallel", "blur_sliding", "blur_async", "nested_parallel"])
def test_no_slice_of_a_live_recording_is_dropped(case):
    hlive("record", "-o", "x.hlive", "--", PROGRAMS / "cases", case, 256)
    slices, counts = imported_slices("x.hlive"), hlive_json("info", "-t", "x.hlive")["events"]
    begins = ["begin_pipeline", "begin_realization", "produce", "consume", "begin_parallel_task"]
    assert len(slices) == sum(counts.get(kind, 0) for kind in begins)
    assert slices[0]["cat"] == "pipeline" and slices[0]["ts"] == 0


def test_times_start_at_zero_in_any_file(trace):
    assert imported_slices(FIXTURES / "hlive1/blur_parallel.hlive")[0]["ts"] == 0
    assert all(e["ts"] == e["args"]["packet"] for e in imported_slices(trace("halide22/diamond")))
    hlive("record", "-o", "end.hlive", "--last", "64K", "--", PROGRAMS / "cases", "blur_sliding", 128)
    assert imported_slices("end.hlive")[0]["ts"] == 0


def test_a_wait_for_a_paused_viewer_is_marked(spawn):
    program = preloaded(spawn)
    paused = viewer(spawn, program.pid, "lossless")
    tell(program, f"run {BEYOND_BUFFERS}")

    def is_asleep():
        return "S (sleeping)" in Path(f"/proc/{program.pid}/status").read_text()

    wait_until(lambda: is_asleep() and is_quiet(program, 0.2) and is_asleep(), "the program to be held")
    tell(paused, "go")
    read_line(program.stdout)
    summary(paused, leave=True)
    hlive("convert", "seen.hlive", "x.json")
    ends = [e for e in json.loads(Path("x.json").read_text())["traceEvents"] if e["name"] == "held by hlive"]
    assert ends and all(
        (a["ph"], b["ph"]) == ("b", "e") and b["ts"] - a["ts"] >= 5000 for a, b in zip(ends[::2], ends[1::2])
    )
