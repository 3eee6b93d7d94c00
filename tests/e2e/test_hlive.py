"""The .hlive format against its specification, and what the commands make of one that lacks events."""

import functools
import re
from pathlib import Path

import hlive_format
import pytest
import reference
from harness import FIXTURES, PROGRAMS, ROOT, hlive, hlive_json, stats
from hlive_format import BEGIN_PIPELINE, END_PIPELINE, GAP, IMPLIED, NOTE, Writer


def save(data):
    Path("x.hlive").write_bytes(data)
    return "x.hlive"


def partial(path, *arguments):
    return {name for name, row in stats(path, *arguments).items() if row["partial"]}


def add_run(file, pipeline, func, lost=0, flags=0):
    file.event(BEGIN_PIPELINE, pipeline, flags)
    file.store(func)
    if lost:
        file.event(GAP, count=lost)
    file.event(END_PIPELINE, pipeline)


@functools.cache
def flight_recording():
    """It has many blocks, and starts in mid-run."""
    hlive("record", "-o", "flight.hlive", "--last", "64K", "--", PROGRAMS / "cases", "blur_sliding", 128)
    return Path("flight.hlive").read_bytes()


@pytest.mark.parametrize("case", ["types", "tuple", "dimensions", "far_apart", "odd_lanes", "wide_packet", "failing"])
def test_the_specification_is_enough_to_read_what_hlive_writes(case, trace):
    path = trace(f"halide14/{case}")
    hlive("convert", path, "x.hlive")
    fields = ["func", "id", "parent", "coords", "value", "code", "bits", "lanes", "index"]
    events = [event for event in hlive_format.read(Path("x.hlive").read_bytes()) if event["is_packet"]]
    assert [[reference.KINDS[e["kind"]], e["text"], *(e[key] for key in fields)] for e in events] == [
        [p.kind, p.tag, *(getattr(p, key) for key in fields)] for p in reference.read(path)
    ]


@pytest.mark.parametrize("name", ["blur_parallel", "random"])
@pytest.mark.parametrize("version", [1, 2])
def test_the_specification_is_enough_to_read_each_version(version, name):
    path = FIXTURES / f"hlive{version}/{name}.hlive"
    events, facts = hlive_format.read(path.read_bytes()), hlive_json("info", "-t", path)
    assert sum(event["is_packet"] for event in events) == facts["packets"]
    assert sum(event["count"] for event in events if event["kind"] == GAP) == facts["lost"]
    lines = hlive("dump", "-t", path, "-e", "load,store").stdout.splitlines()
    places = [re.findall(r"-?\d+", found[1]) for line in lines if (found := re.search(r"\.\d+\((.*?)\) = ", line))]
    assert [tuple(map(int, place)) for place in places] == [event["coords"] for event in events if event["kind"] < 2]


def test_the_specification_gives_the_values_of_groups_of_every_form():
    """Converting writes each value again as hlive has read it, in other blocks."""
    path = FIXTURES / "hlive2/random.hlive"
    assert sum(hlive_format.Block(chunk).groups for chunk in hlive_format.chunks(path.read_bytes())[:-1]) > 20
    hlive("convert", path, "x.hlive")
    fields = ["kind", "func", "id", "parent", "coords", "value", "lanes", "index"]
    ours, theirs = (
        [[e[key] for key in fields] for e in hlive_format.read(p.read_bytes())] for p in (path, Path("x.hlive"))
    )
    assert ours == theirs


def test_every_key_of_a_note_is_specified():
    headers = "".join(
        path.read_text() for folder in ("proto", "shim", "monitor/relay") for path in (ROOT / folder).rglob("*.h")
    )
    keys = re.findall(r'#define HL_NOTE_\w+ "(\w+)"', headers)
    assert keys and [key for key in keys if f"| `{key}` |" not in (ROOT / "proto/recording/FORMAT.md").read_text()] == []


def test_what_a_later_hlive_may_add_is_passed_over():
    file = Writer()
    file.event(BEGIN_PIPELINE, "p", flags=0x40)
    file.code += b"\x7a\x03\x77\xff\x00"
    file.store("f", flags=0x80)
    file.event(NOTE, "a new key")
    file.event(END_PIPELINE, "p")
    result = hlive("dump", "-t", save(file.bytes(extra=b"\xffmore")))
    assert (result.stdout, result.stderr) == ("Begin pipeline p.0()\nStore f.0(0) = 7\nEnd pipeline p.0()\n", "")
    facts = hlive_json("info", "-t", "x.hlive")
    assert facts["complete"] and facts["notes"][0]["key"] == "a new key"


def test_info_shows_a_backtrace_as_lines():
    file = Writer()
    file.event(NOTE, "backtrace", text="thread 5\n  in produce \x1b")
    lines = hlive("info", "-t", save(file.bytes())).stdout.splitlines()
    assert [line.strip() for line in lines[-2:]] == ["thread 5", "in produce \\x1b"]


def test_a_gap_makes_the_figures_of_its_pipeline_partial():
    file = Writer()
    add_run(file, "whole", "f")
    add_run(file, "holed", "g", lost=1234)
    add_run(file, "holed", "g")
    assert partial(save(file.bytes())) == partial("x.hlive", "--run", 2) == {"g"}
    assert partial("x.hlive", "--run", 3) == set()
    result = hlive("stats", "-t", "x.hlive")
    assert "1,234 packets were lost" in result.stderr
    assert [line.split()[0] for line in result.stdout.splitlines() if "*" in line] == ["g", "*"]


def test_a_run_whose_start_a_gap_took_is_partial_alone_too():
    file = Writer()
    add_run(file, "p", "f")
    file.event(GAP, count=9)
    add_run(file, "q", "g", flags=IMPLIED)
    assert partial(save(file.bytes())) == {"f", "g"}
    assert partial("x.hlive", "--run", 2) == {"g"}


def test_a_flight_recording_says_that_its_figures_are_partial():
    flight = save(flight_recording())
    assert partial(flight) == {"input", "blur_x", "blur_y"}
    earlier = hlive_json("info", "-t", flight)["earlier_packets"]
    said = hlive("stats", "-t", flight).stderr
    assert "partial" in said and f"{earlier:,} earlier packets" in said


@pytest.mark.parametrize("block", [0, 1, -2])
def test_a_damaged_block_is_a_gap_of_its_size(block):
    data = bytearray(flight_recording())
    chunks, whole = hlive_format.chunks(data), hlive_json("info", "-t", save(data))
    data[chunks[block].offset + 40] ^= 1
    facts = hlive_json("info", "-t", save(data))
    assert facts["lost"] == chunks[block + 1].first_packet - chunks[block].first_packet
    assert facts["packets"] + facts["lost"] == whole["packets"]
    assert facts["earlier_packets"] == whole["earlier_packets"] and not facts["complete"]


def test_a_damaged_only_block_is_a_gap():
    file = Writer()
    add_run(file, "p", "f")
    data = bytearray(file.bytes())
    data[20] ^= 1
    assert hlive("dump", "-t", save(data)).stdout == "Gap of 3 packets\n"
