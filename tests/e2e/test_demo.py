"""`hlive demo` with no display."""

from harness import hlive, hlive_json
from PIL import Image


def test_with_no_display_it_writes_a_picture_and_a_recording():
    assert "display" in hlive("demo").stderr
    assert len(Image.open("hlive-demo.png").convert("RGB").getcolors(1 << 24)) > 1000
    info = hlive_json("info", "-t", "hlive-demo.hlive")
    assert info["complete"] and info["lost"] == 0 and info["runs"] == 1


def test_the_schedules_differ_and_compute_the_same_picture():
    names = [line.split()[0] for line in hlive("demo", "--list").stdout.splitlines()]
    assert {"inline", "root", "sliding", "tiled", "parallel", "auto", "pyramid"} <= set(names)
    figures = set()
    for name in ["inline", "root", "sliding", "tiled", "parallel", "auto"]:
        hlive("demo", name, "--size", "64x64", "-o", f"{name}.hlive")
        totals = hlive_json("diff", "inline.hlive", f"{name}.hlive")["totals"]["b"]
        figures.add((totals["stores"], totals["bytes_in_use"], totals["tasks"]))
    assert len(figures) == 6


def test_bad_usage():
    assert "sliding" in hlive("demo", "diagonal", status=2).stderr
    assert "WIDTHxHEIGHT" in hlive("demo", "--size", "big", status=2).stderr
