"""Right answers: what hlive records of each small pipeline, against what Halide's own writer gave for it."""

import pytest
import reference
from harness import FIXTURES, HALIDE_VERSION, PROGRAMS, expected, hlive, run

CASES = PROGRAMS / "cases"
# These are the parallel blur traced in other ways, or two recordings in one file.
NO_CASES = {"appended", "pipeline_only", "stores_only", "viz_tags"}
NAMES = sorted({path.stem for path in FIXTURES.glob("halide14/*.json")} - NO_CASES)
PARALLEL = ["blur_async", "blur_parallel", "concurrent", "nested_parallel", "parallel_then_serial"]


def record(*case, options=(), env=None):
    hlive("record", "-o", "out.hltrace", *options, "--", CASES, *case, env=env)
    return reference.read("out.hltrace")


def without_tasks(counts):
    return {kind: count for kind, count in counts.items() if not kind.endswith("parallel_task")}


@pytest.mark.parametrize("name", NAMES)
def test_a_recording_has_halides_own_events_in_causal_order(name):
    run(CASES, name, env={"HL_JIT_TARGET": "host-trace_all", "HL_TRACE_FILE": "own.hltrace"})
    own = reference.read("own.hltrace")
    known = {"events": reference.counts(own), "access_digest": reference.digest(own)}
    if HALIDE_VERSION == 14 and name != "odd_lanes":
        assert known == {key: expected(f"halide14/{name}")[key] for key in known}
    for layout in 28, 24:
        check_recording(name, layout, known)


def check_recording(name, layout, known):
    packets = record(name, options=["--layout", layout] if layout == 24 else [])
    with open("out.hltrace", "rb") as file:
        assert reference.layout(file.read(28)) == layout
    counts = reference.counts(packets)
    assert (without_tasks(counts) if layout == 24 else counts) == known["events"]
    assert reference.faults(packets) == []
    if name != "odd_lanes":
        assert reference.digest(packets) == known["access_digest"]
    if layout == 24:
        assert [list(edge) for edge in reference.edges(packets)] == expected(f"halide22/{name}")["edges"]
        assert counts.get("begin_parallel_task") == counts.get("end_parallel_task")


def test_odd_lane_counts_get_their_true_coordinates():
    lanes = [
        (p.kind, p.func, coords, int.from_bytes(value, "little", signed=True))
        for p in record("odd_lanes")
        if p.is_access
        for coords, value in p.by_lane()
    ]
    for _, func, (x, y), value in lanes:
        assert value == (x - y if func == "f" else x - 2 * y)
    everywhere = sorted((x, y) for x in range(21) for y in range(4))
    for name in "fg":
        assert sorted(coords for kind, func, coords, _ in lanes if (kind, func) == ("store", name)) == everywhere


def test_the_old_layout_keeps_halides_own_parents():
    run(CASES, "blur_sliding", env={"HL_JIT_TARGET": "host-trace_all", "HL_TRACE_FILE": "own.hltrace"})

    def shape(packets):
        numbers = {p.id: number for number, p in enumerate(packets)}
        return [(p.kind, p.func, p.coords, p.value, p.tag, numbers.get(p.parent)) for p in packets]

    assert shape(record("blur_sliding")) == shape(reference.read("own.hltrace"))


def test_a_failed_run_is_not_the_next_ones_parent():
    packets = record("failing", options=["--layout", 24])
    assert [p.parent for p in packets if p.kind == "begin_pipeline"] == [0, 0]


@pytest.mark.parametrize("name", ["blur_parallel", "nested_parallel", "parallel_then_serial"])
def test_tasks_are_those_of_the_newest_halide(name):
    counts = reference.counts(record(name, options=["--layout", 24]))
    assert counts["begin_parallel_task"] == expected(f"halide22/{name}")["events"]["begin_parallel_task"]


@pytest.mark.parametrize("name", PARALLEL)
def test_two_hundred_parallel_runs_are_all_whole_and_in_order(name):
    # Small rings make the threads wait for the relay and for each other at ever different places.
    for ring_kb in (16, 1024):
        hlive("record", "-o", "out.hltrace", "--layout", 24, "--", CASES, name, 32, 100, env={"HLIVE_RING_KB": ring_kb})
        runs = [line.split() for line in run(PROGRAMS / "check_runs", "out.hltrace").stdout.splitlines()]
        pipelines = 2 if name == "concurrent" else 1
        assert len(runs) == 100 * pipelines
        assert len({(pipeline, digest) for pipeline, digest, _, _ in runs}) == pipelines
        assert {faults for _, _, faults, _ in runs} == {"0"}
        if name != "concurrent" and ring_kb == 16:
            assert max(int(threads) for _, _, _, threads in runs) > 1


def test_the_checker_of_runs_notices_a_load_before_its_store():
    packets = record("parallel_then_serial", options=["--layout", 24])
    load = next(i for i, p in enumerate(packets) if p.kind == "load")
    read = packets[load]
    store = next(i for i, p in enumerate(packets) if p.kind == "store" and p.coords == read.coords)
    packets.insert(store, packets.pop(load))
    with open("bad.hltrace", "wb") as file:
        file.write(reference.write(packets))
    assert run(PROGRAMS / "check_runs", "bad.hltrace").stdout.split()[2] != "0"
