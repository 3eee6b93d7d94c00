"""`replay A B` and `render A B ...`: several schedules on one cursor."""

# The window draws true minus and multiplication signs.
# ruff: noqa: RUF001

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import PYTHON, ROOT, hlive
from PIL import Image, ImageSequence
from synthetic import Trace
from window_driver import open_window, x_server  # noqa: F401 (fixtures)


def measure(recording, **milliseconds):
    """Leaves a profile beside the recording, as `record --measure` does for an .hltrace."""
    runs, whole = 50, sum(milliseconds.values()) * 1e6
    pipeline = {
        "name": "blur_y",
        "runs": runs,
        "samples": 5000,
        "time_ns": whole * runs,
        "run_ns": {"cold": 2 * whole, "min": 0.9 * whole, "low": 0.99 * whole, "high": 1.01 * whole, "max": 2 * whole},
        "funcs": [{"name": name, "time_ns": time * 1e6 * runs} for name, time in milliseconds.items()],
    }
    Path(f"{recording}.profile").write_text(json.dumps({"pipelines": [pipeline]}))
    return recording


def three_runs(path, stage, wrong=None):
    """Three runs of out(x, y) = stage(x, y) + 1, in the second of which one element of the stage may be wrong."""
    made = Trace()
    points = [(x, y) for y in range(8) for x in range(8)]
    for run in range(3):
        values = {point: 999 if (run, point) == (1, wrong) else 100 * run + sum(point) for point in points}
        with made.run(), made.scope("begin_realization", stage, (0, 8, 0, 8)):
            with made.scope("produce", stage, (0, 8, 0, 8)):
                for point in points:
                    made.store(stage, point, values[point])
            with made.scope("consume", stage, (0, 8, 0, 8)), made.scope("produce", "out", (0, 8, 0, 8)):
                for point in points:
                    made.load(stage, point, values[point])
                    made.store("out", point, values[point] + 1)
    return made.save(path)


def rows_of(picture, count):
    """The panes of a picture of the canvas alone, less their headings and captions."""
    pixels = np.asarray(picture.convert("RGB")).astype(int)
    height = (len(pixels) - 28 - 58) // count
    return [pixels[height * i + 26 : height * (i + 1) - 24] for i in range(count)]


def filled(paths, func, share):
    """The part of the Func's picture that has values in each pane, with the cursor at that share."""

    def greys(at):
        hlive("render", *paths, "--view", "canvas", "--func", func, "--at", at, "out.png")
        return np.array([(np.ptp(row, axis=2) == 0).sum() for row in rows_of(Image.open("out.png"), len(paths))])

    return greys(share) / greys("100%")


def texts(window, place):
    return window.texts(window.wait_for(place))


def test_two_schedules_are_paired_func_by_func_on_one_cursor(open_window, trace):
    root = measure(trace("halide22/blur_root"), blur_x=3, blur_y=1)
    inline = measure(trace("halide22/blur_inline"), blur_y=2)
    window = open_window("replay", root, inline, "--paused")
    window.wait_for("Before any output")
    window.key("End")
    window.wait(lambda: len(window.items("100% done")) == 2, "both to end")
    assert {root.name, "4.00 ms", "3.00 ms"} <= set(texts(window, "pane A"))
    assert {"2.00× as fast", "same output", "inlined or absent", "+1.00 ms (2×)"} <= set(texts(window, "pane B"))
    above, below = sorted(item.box for item in window.items("func blur_y"))
    assert (above[0], above[2]) == (below[0], below[2]) and above[3] < below[1]
    table = window.texts()[window.texts().index("Change") + 1 :]
    assert table[:8] == ["blur_x", "3.00 ms", "-", "−3.00 ms", "blur_y", "1.00 ms", "2.00 ms", "+1.00 ms (2×)"]
    assert texts(window, "nest B")[-5:] == ["−", "allocate blur_x", "−", "produce blur_x", "produce blur_y"]
    assert window.overlaps() == []

    window.click(window.wait_for("scrubber").at(0.7))
    share = window.wait_for(re.compile(r"[1-9]\d% of the output")).text[:3]
    window.wait(lambda: len(window.items(f"{share} done")) == 2, "both to have stored that share")
    # At 2.8 of 4 ms, B has ended, and A is some way into its second pass.
    window.choose("By output", "By time")
    window.wait_for(re.compile(r"2\.\d\d ms of 4.00 ms"))
    window.wait_for("100% done", window.wait_for("pane B"))
    window.wait_for(re.compile(r"[34]\d% done"), window.wait_for("pane A"))

    window.wheel(window.items("func blur_y", window.wait_for("pane B"))[0], 1)
    window.rest()
    zoomed = [item.width for item in window.items("func blur_y")]
    assert zoomed[0] == zoomed[1] > 1.1 * (above[2] - above[0])


def test_a_click_goes_to_the_first_difference_and_its_history_in_both(open_window):
    paths = three_runs("a.hltrace", "f"), three_runs("b.hltrace", "g", wrong=(5, 3))
    window = open_window("replay", *paths, "--paused", size=(1280, 1100))
    window.click("the output differs, first at g(5, 3)")
    for pane, element, value in ("A", "f(5, 3)", "108"), ("B", "g(5, 3)", "999"):
        panel = window.wait_for(f"panel {pane}")
        window.wait_for(f"{value} (int32)", panel)
        window.wait(lambda: len(window.items("store", panel)) == 3, "the history")  # noqa: B023
        assert {element, "8", value, "208"} <= set(window.texts(panel))

    window.key("End")
    window.click(window.wait_for("func out", window.wait_for("pane B")).at(0.3, 0.05))
    window.wait(
        lambda: len(window.items("out(2, 0)")) >= 2 and len(window.items("203 (int32)")) == 2, "both to pick it"
    )

    window.choose("By output", "By time")
    window.wait_for("a.hltrace has no measured time: record it with --measure.")


def test_the_examples_schedules_differ_in_their_loops(open_window, with_code):
    blur = (PYTHON, ROOT / "examples/blur.py")
    hlive("profile", "-o", "sliding.hlive", "--", *blur, "sliding")
    hlive("record", "-o", "fused.hlive", "--", *blur, "fused")
    window = open_window("replay", "sliding.hlive", "fused.hlive", "--speed", "max")
    window.wait_for("100% of the run")
    window.wait_for("outputs not compared")
    nest = window.items(within=window.wait_for("nest B"))
    marks = {item.box[1]: item.text for item in nest if item.text in "+−"}
    lines = [f"{marks.get(item.box[1], '')}{item.text}" for item in nest if item.drawn and item.text not in "+−"]
    assert {"produce rings", "produce blur_y", "for blur_y.x", "−produce blur_x", "+produce blur_x"} <= set(lines)
    assert lines.index("−produce blur_x") < lines.index("for blur_y.x") < lines.index("+produce blur_x")

    complaint = hlive("render", "sliding.hlive", "fused.hlive", "--by", "packets", "out.png", status=1).stderr
    assert "sliding.hlive is not traced" in complaint
    # Each of its stores comes alone, so that there are too many to keep the place of each.
    assert filled(["fused.hlive"] * 2, "blur_y", "75%") == pytest.approx([0.75] * 2, abs=0.04)


def test_a_picture_shows_each_schedule_at_the_same_share_of_the_output(trace):
    paths = [trace(f"halide22/blur_{name}") for name in ("root", "rows", "sliding", "tiled")]
    assert filled(paths, "blur_y", "50%") == pytest.approx([0.5] * 4, abs=0.05)
    assert filled(paths, "blur_x", "50%")[[0, 2]] == pytest.approx([1, 0.53], abs=0.06)


def test_a_func_has_one_range_of_colours_in_all_panes(trace):
    """An element that is stored once has the same colour in both, though only the tiled blur stores some twice."""
    paths = trace("halide22/blur_root"), trace("halide22/blur_tiled")
    hlive("render", *paths, "--view", "canvas", "--func", "blur_x", "--mode", "store-frequency", "out.png")

    def commonest(row):
        colours, counts = np.unique(row[np.ptp(row, axis=2) > 40], axis=0, return_counts=True)
        return colours[counts.argmax()].tolist()

    root, tiled = rows_of(Image.open("out.png"), 2)
    assert commonest(root) == commonest(tiled) and (root != tiled).any()


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_a_movie_moves_every_pane(trace):
    paths = [trace(f"halide22/blur_{name}") for name in ("root", "sliding", "tiled")]
    hlive("render", *paths, "--by", "packets", "--view", "canvas", "--size", "400x500", "--seconds", "0.2", "out.gif")
    frames = [rows_of(frame, 3) for frame in ImageSequence.Iterator(Image.open("out.gif"))]
    assert all(len({frame[pane].tobytes() for frame in frames}) >= 3 for pane in range(3))


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        ("render a.hltrace --by time out.png", 2, "for two or more recordings"),
        ("render a.hltrace a.hltrace --at 300 out.png", 2, "a share from 0% to 100%"),
        ("render a.hltrace a.hltrace --view tags out.png", 2, "is for one recording"),
        ("render a.hltrace other.png out.png", 2, "give one file to write"),
        ("render a.hltrace a.hltrace --by time out.png", 1, "a.hltrace has no measured time"),
        ("render a.hltrace a.hltrace --func g out.png", 1, "the recordings have: f, out"),
        ("render a.hltrace -t - out.png", 1, "- is no plain file"),
        ("render a.hltrace junk.hlive out.png", 1, "junk.hlive"),
        ("replay a.hltrace junk.hlive", 1, "junk.hlive"),
        ("replay a.hltrace a.hltrace --break nan", 2, "--break is for one recording"),
        ("replay" + " a.hltrace" * 9, 2, "at most 8 recordings"),
        ("replay a.hltrace a.hltrace", 1, "'hlive diff' compares two"),
    ],
)
def test_what_cannot_be_shown_is_refused_with_its_cause(words, status, complaint):
    three_runs("a.hltrace", "f")
    Path("junk.hlive").write_text("This is no recording at all, though it is named like one.")
    assert complaint in hlive(*words.split(), status=status).stderr
    assert not Path("out.png").exists()


def test_the_last_of_several_t_options_counts():
    three_runs("a.hltrace", "f")
    hlive("render", "-t", "missing.hltrace", "-t", "a.hltrace", "--at", 3, "--size", "320x240", "out.png")
    assert Path("out.png").exists()
