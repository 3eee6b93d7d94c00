"""`hlive diff`: pairing Funcs, comparing outputs, and gates."""

import dataclasses
import json
import struct
from pathlib import Path

import pytest
import reference
import synthetic
from harness import BUILD, PROGRAMS, fixture_bytes, hlive, hlive_json


def altered(name, change):
    """Writes a fixture with each packet passed through `change`, and returns the path."""
    packets = [change(p) or p for p in reference.read(fixture_bytes(name))]
    Path("altered.hltrace").write_bytes(reference.write(packets))
    return "altered.hltrace"


def with_values(name, form, values):
    def change(p):
        if p.is_access and (p.func, p.coords) in values:
            p.value = struct.pack(form, values[p.func, p.coords])

    return altered(name, change)


def write_profile(path, milliseconds):
    Path(path).write_text(
        f"blur_y\n total time: {milliseconds} ms  samples: 100  runs: 1  time/run: {milliseconds} ms\n"
        f" heap allocations: 0  peak heap usage: 0 bytes\n  blur_y:                {milliseconds}.000ms   (100%)\n"
    )


@pytest.mark.parametrize("other", ["halide22/blur_inline", "halide14/blur_tiled", "halide14/blur_parallel"])
def test_schedules_of_one_algorithm_agree(trace, other):
    result = hlive_json("diff", trace("halide22/blur_root"), trace(other))
    assert result["outputs_agree"] is True and result["first_difference"] is None
    blur_x = next(pair for pair in result["funcs"] if pair["name"] == "blur_x")
    assert blur_x["a"]["stores"] == 1088 and (blur_x["b"] is None) == ("inline" in other)


def test_names_the_first_func_that_differs(trace):
    bad = with_values("halide22/blur_tiled", "<H", {("blur_x", (5, 7)): 1, ("blur_x", (1, 9)): 2, ("blur_y", (0, 0)): 3})
    result = hlive_json("diff", trace("halide22/blur_root"), bad, status=1)
    assert result["first_difference"] == {
        "func": "blur_x", "value_index": 0, "coords": [5, 7], "a": 637, "b": 1, "elements": 2,
    }  # fmt: skip
    text = " ".join(hlive("diff", trace("halide22/blur_root"), bad, status=1).stdout.split())
    assert "blur_x(5, 7) is 637 in A and 1 in B" in text


def test_a_stage_inside_an_update_comes_before_the_func_that_it_feeds():
    for value in (1, 2):
        made = synthetic.Trace()
        with made.run(), made.scope("produce", "total"):
            made.store("total", (0,), 0)
            with made.scope("produce", "term"):
                made.store("term", (0,), value)
            with made.scope("consume", "term"):
                made.load("total", (0,), 0)
                made.load("term", (0,), value)
                made.store("total", (0,), value)
        made.save(f"{value}.hltrace")
    assert hlive_json("diff", "1.hltrace", "2.hltrace", status=1)["first_difference"]["func"] == "term"


def test_a_stage_that_differs_does_not_matter_if_the_outputs_agree(trace):
    hlive("diff", trace("halide22/blur_root"), with_values("halide22/blur_root", "<H", {("blur_x", (5, 7)): 1}))


def test_tolerance_and_nan(trace):
    floats = trace("halide22/nan_inf")
    hlive("diff", floats, trace("halide14/nan_inf"))
    near = with_values("halide22/nan_inf", "<f", {("root", (1, 0)): 1.0001})
    hlive("diff", floats, near, status=1)
    hlive("diff", floats, near, "--tolerance", "1e-3")
    hlive("diff", floats, near, "--tolerance", "1e-5", status=1)
    nan = with_values("halide22/nan_inf", "<f", {("root", (1, 0)): float("nan")})
    assert hlive_json("diff", floats, nan, "--tolerance", "9", status=1)["first_difference"]["b"] == "nan"


def test_an_element_that_only_one_run_computes_differs(trace):
    def move(p):
        if p.kind == "store" and p.func == "e" and p.coords == (7, 7):
            p.coords = (7, 8)

    result = hlive_json("diff", trace("halide22/diamond"), altered("halide22/diamond", move), status=1)
    assert (result["first_difference"]["coords"], result["first_difference"]["b"]) == ([7, 7], None)


@pytest.mark.parametrize(
    "names, how", [({"blur_x": "blur_x$2", "blur_y": "blur_y$2"}, "name"), ({"blur_x": "f7", "blur_y": "f8"}, "place")]
)
def test_pairs_renamed_funcs(trace, names, how):
    renamed = altered("halide22/blur_rows", lambda p: dataclasses.replace(p, func=names.get(p.func, p.func)))
    pairs = hlive_json("diff", trace("halide22/blur_root"), renamed)["funcs"]
    assert {p["name"]: (p["b"]["name"], p["paired_by"]) for p in pairs if p["name"] in names} == {
        old: (new, how) for old, new in names.items()
    }


def test_gates(trace):
    root, tiled = trace("halide22/blur_root"), trace("halide22/blur_tiled")  # 2,112 and 2,304 stores.
    assert "Gate failed: stores" in hlive("diff", root, tiled, "--max-regression", "stores=5", status=1).stdout
    hlive("diff", root, tiled, "--max-regression", "stores=10")
    hlive("diff", tiled, root, "--max-regression", "stores=0", "--max-regression", "recompute_ratio=0")
    assert "not known" in hlive("diff", root, root, "--max-regression", "time=5", status=1).stdout
    assert "recompute_ratio" in hlive("diff", root, tiled, "--max-regression", "speed=5", status=2).stderr
    assert "FIGURE=PERCENT" in hlive("diff", root, tiled, "--max-regression", "stores", status=2).stderr


def test_measured_time_comes_first_with_its_cause_or_none(trace):
    root, rows = trace("halide22/blur_root"), trace("halide22/blur_rows")
    write_profile("fast", 2)
    write_profile("slow", 6)
    text = hlive("diff", root, rows, "--profile", "fast", "--profile", "slow").stdout
    assert text.startswith("Measured time: 2.00 ms in A, 6.00 ms in B. B is 3.00x slower.") and "slower: stores" in text
    same = json.loads(hlive("diff", root, root, "--profile", "fast", "--profile", "slow", "--json").stdout)
    assert "no cause" in same["time_note"]
    hlive("record", "-o", "untraced.hlive", "true")
    text = hlive("diff", root, "untraced.hlive", "--profile", "fast", "--profile", "slow", status=1).stdout
    assert "3.00x slower" in text and "no cause" not in text and "Figures" not in text and "Only in" not in text


def test_does_not_vouch_for_what_it_cannot_see(trace):
    whole = trace("halide22/blur_root")
    Path("cut.hltrace").write_bytes(whole.read_bytes()[:-100])
    assert hlive_json("diff", whole, "cut.hltrace", status=1)["outputs_agree"] is None
    empty = trace("halide22/pipeline_only")
    assert "no stores" in hlive("diff", empty, empty, status=1).stdout
    assert "missing.hlive" in hlive("diff", whole, "missing.hlive", status=1).stderr


def test_does_not_vouch_for_elements_that_a_filter_left_out():
    hlive("record", "-o", "corner.hlive", "--region", "0:4,0:4", "--", BUILD / "hlive-demo", "root", "32x32")
    result = hlive_json("diff", "corner.hlive", "corner.hlive")
    assert "filter" in result["summary"] and "in all" not in result["summary"]


def test_a_recording_that_begins_in_mid_run_is_not_taken_for_whole():
    hlive("record", "-o", "end.hlive", "--last", "64K", "--", PROGRAMS / "cases", "blur_sliding", 128)
    assert "begins in mid-run" in " ".join(hlive_json("report", "-t", "end.hlive")["notes"])
    assert hlive_json("diff", "end.hlive", "end.hlive", status=1)["outputs_agree"] is None
