"""The timeline and the side panels, by real clicks and keys."""

import json
import re
from pathlib import Path

import pytest
from harness import FIXTURES, PROGRAMS, fixture_path, hlive, hlive_json, run, stats
from live import STEPPER, packets, tell
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

PANELS = ["Funcs", "Inspector", "Breaks", "Loop nest", "Profile"]


def at_end(open_window, path, *arguments, **options):
    window = open_window("replay", path, "--speed", "max", *arguments, **options)
    window.wait_for("state Ended")
    return window


def show(window, name):
    """Brings a panel to the front, and returns its place."""
    window.click(name)
    return window.wait_for(f"panel {name}")


def row_of(window, item, panel):
    """The texts on the same line of a panel, from the left."""
    beside = [other for other in window.items(within=panel) if other.drawn and abs(other.at()[1] - item.at()[1]) < 4]
    return [other.text for other in sorted(beside, key=lambda other: other.box)]


def packet_lines(path):
    return hlive("dump", "-t", path).stdout.splitlines()


def element(window, func, x, y, width, height):
    return window.wait_for(f"func {func}").at((x + 0.5) / width, (y + 0.5) / height)


def ticks(window):
    """The ruler's packet numbers, and where each is."""
    tracks = window.wait_for("tracks")
    labels = window.items(re.compile(r"[\d,]+"), window.wait_for("timeline"))
    return [(int(item.text.replace(",", "")), item.box[0] - 4) for item in labels if item.box[3] <= tracks.box[1] + 1]


def packet_at(window, x):
    (first, left), *_, (last, right) = ticks(window)
    return first + (last - first) * (x - left) / (right - left)


def test_the_timeline_seeks_zooms_around_the_pointer_and_pans(open_window, trace):
    path = trace("halide22/blur_parallel")
    total = hlive_json("info", "-t", path)["packets"]
    window = at_end(open_window, path)
    scrubber, tracks = window.wait_for("scrubber"), window.wait_for("tracks")
    window.click(scrubber.at(0.25))
    window.wait(lambda: abs(window.frame["position"] - total / 4) < 4, "a quarter of the way")
    window.drag(scrubber.at(0.3), (1, scrubber.at()[1]))
    window.wait_position(0)

    pointer = tracks.at(0.7, 0.1)
    whole = ticks(window)
    window.wheel(pointer, 6)
    assert ticks(window)[1][0] - ticks(window)[0][0] < (whole[1][0] - whole[0][0]) / 3
    assert packet_at(window, pointer[0]) == pytest.approx(total * 0.7, abs=3)
    window.drag(pointer, tracks.at(0.2, 0.1))
    assert packet_at(window, tracks.at(0.2)[0]) == pytest.approx(total * 0.7, abs=3)
    assert window.frame["position"] == 0, "a drag is no click"

    wanted = packet_at(window, tracks.at(0.5)[0])
    window.click(tracks.at(0.5, 0.1))
    window.wait(lambda: abs(window.frame["position"] - wanted) < 3, "the packet that was clicked")
    assert window.wait_for("cursor").at()[0] == pytest.approx(tracks.at(0.5)[0], abs=8)
    window.click("Show all")
    assert ticks(window) == whole


def test_tracks_show_threads_realizations_marks_and_gaps_in_time(open_window):
    run(PROGRAMS / "timed-recording", "timed.hlive")
    window = at_end(open_window, "timed.hlive", size=(1280, 1100))
    timeline, tracks = window.wait_for("timeline"), window.wait_for("tracks")
    window.click("Time")
    assert any("not production speed" in text for text in window.texts(timeline))

    def starts(text):
        return (window.wait_for(text, timeline).box[0] - tracks.box[0]) / tracks.width

    for text, share in {"task 0 of rows": 0, "task 1 of rows": 0.1, "frame 12": 0.3, "77 packets lost": 0.6}.items():
        assert starts(text) == pytest.approx(share, abs=0.01)
    task = window.wait_for("task 1 of rows", timeline)
    assert row_of(window, task, timeline)[0] == "thread 102"
    assert any(text.startswith("80.0 ms") for text in window.tooltip(task))
    curve = window.wait_for("peak 100 B", timeline).at()[1]
    assert "100 B" in window.tooltip((tracks.at(0.45)[0], curve))
    assert "0 B" in window.tooltip((tracks.at(0.55)[0], curve))

    window.click((tracks.at(0.45)[0], window.wait_for("ramp", timeline).at()[1]))
    window.wait_for("realized 100 B", timeline)
    window.wait_for("Type, bounds")
    window.click("Packets")
    assert starts(re.compile("task 1( of rows)?")) > 0.9


def test_the_panels_work_on_a_running_program(open_window):
    window = open_window("run", "--speed", "max", "--", STEPPER)
    window.wait_for("No events yet")
    panel = show(window, "Breaks")
    window.choose("A NaN or Inf is stored", "A production starts")
    window.click("in which Func")
    window.type("doubled")
    window.key("Return")
    tell(window.process, "run 50")
    window.wait_for("production of doubled begins", panel)
    window.wait_for("Time", window.wait_for("timeline"))
    window.wait_for(re.compile(r"thread \d+"), window.wait_for("timeline"))
    panel = show(window, "Loop nest")
    assert row_of(window, window.wait_for(re.compile(r"thread \d+ at line .*")), panel) == ["produce doubled"]
    show(window, "Breaks")
    window.click("Continue")
    window.wait_position(packets(50))


def test_the_funcs_panel_has_the_figures_of_stats_at_the_cursor(open_window, trace):
    path = trace("halide22/blur_rows")
    window = at_end(open_window, path)
    panel = show(window, "Funcs")
    for name, row in stats(path).items():
        assert row_of(window, window.wait_for(name, panel), panel)[1:3] == [f"{row['stores']:,}", f"{row['loads']:,}"]
    window.click(window.wait_for("Stores", panel))
    names = window.items(re.compile("input|blur_."), panel)
    assert [name.text for name in names] == ["blur_x", "blur_y", "input"]
    window.click(window.wait_for("blur_x", panel))
    window.wait_for("3,072, to 1,088 elements", panel)

    window.click(window.wait_for("scrubber").at(0.5))
    window.rest()
    stores = sum(line.startswith("Store blur_x") for line in packet_lines(path)[: window.frame["position"]])
    assert 0 < stores < 3072
    window.wait_for(re.compile(f"{stores:,}, to .* elements"), panel)


def test_the_inspector_shows_history_and_footprint(open_window, trace):
    path = trace("halide22/blur_root")
    accesses = [number for number, line in enumerate(packet_lines(path)) if " blur_x.0(5, 7) = " in line]
    window = at_end(open_window, path)
    panel = show(window, "Inspector")
    window.wait_for("No element is picked")
    window.rest()
    window.click(element(window, "blur_x", 5, 7, 32, 34))
    window.wait_for("blur_x(5, 7)", panel)
    window.wait_for("footprint input")
    loaded = [item.text for item in window.items(re.compile(r"input\(.*"), panel)]
    assert sorted(loaded) == ["input(5, 7)", "input(6, 7)", "input(7, 7)"]
    entries = window.items(re.compile("store|load"), panel)
    assert [row_of(window, entry, panel)[2] for entry in entries] == [f"{packet:,}" for packet in accesses]
    assert [entry.text for entry in entries] == ["store", "load", "load", "load"]

    window.click(entries[1])
    window.wait_position(accesses[1] + 1)
    window.wait_for(f"1, last at {accesses[1]:,}", panel)
    window.click(window.wait_for("input(6, 7)", panel))
    window.wait_for("picked input")


@pytest.mark.parametrize("version, warned", [("halide14", True), ("halide22", False)])
def test_a_guessed_footprint_says_so(open_window, trace, version, warned):
    window = open_window("replay", trace(f"{version}/blur_parallel"), "--speed", "max", "--break", "store:blur_y:3,9")
    window.wait_for("Loaded")
    assert bool(window.items(re.compile("A guess.*"))) == warned


def test_each_kind_of_breakpoint_stops_on_its_event(open_window, trace):
    path = trace("halide22/nan_inf")
    lines = packet_lines(path)
    window = open_window("replay", path, "--paused", "--speed", "max")
    panel = show(window, "Breaks")

    def stops_at(condition, start):
        window.wait_for(condition, panel)
        window.key("space")
        window.wait_position(next(number for number, line in enumerate(lines) if line.startswith(start)) + 1)
        window.wait_for(re.compile("Stopped at packet .*"), panel)

    def remove():
        window.click("Remove")
        window.wait_gone("Remove")

    def retype(field, text):
        window.click(field)
        window.key("End", *["BackSpace"] * 6)
        window.type(text)

    window.click("Add")
    stops_at("nan", "Store ratio.0(0, 0) = inf")
    window.wait_for("Inf stored to ratio(0, 0)", panel)
    assert row_of(window, window.wait_for("input(0, 0)", panel), panel)[1] == "0"
    window.wait_for("footprint input")
    remove()

    window.choose("A NaN or Inf is stored", "An element is stored")
    retype(window.wait_for("0,0", panel), "3,x")
    window.key("Return")
    assert not window.items("Remove") and any("3,x" in text and len(text) > 10 for text in window.texts(panel))
    retype(window.items("3,x", panel)[0], "3,2")
    window.key("Return")
    stops_at("store:ratio:3,2", "Store ratio.0(3, 2)")
    remove()

    window.choose("An element is stored", "A value is out of range")
    retype("lowest", "-0.9")
    window.key("Return")
    stops_at("range:ratio:-0.9..", "Store ratio.0(2, 3) = -1")
    remove()

    window.choose("A value is out of range", "A production starts")
    retype(window.wait_for("ratio", panel), "root")
    window.key("Return", "Home")
    window.wait_position(0)
    stops_at("produce:root", "Produce root")


@pytest.mark.parametrize("stmt", ["halide14/blur_parallel.stmt", "halide22/blur_parallel.stmt", "stmt/conceptual.stmt"])
def test_the_stmt_marks_where_a_thread_is_and_selects_both_ways(open_window, trace, stmt):
    source = [line.strip() for line in (FIXTURES / stmt).read_text().splitlines()]
    produce, consume = source.index("produce blur_x {") + 1, source.index("consume blur_x {") + 1
    path = trace("halide22/blur_parallel")
    window = open_window("replay", path, "--stmt", FIXTURES / stmt, "--speed", "max", "--break", "store:blur_y:0,0")
    window.wait_for("panel Breaks")
    panel = show(window, "Loop nest")
    (mark,) = window.items(re.compile(rf"thread \d+ at line {consume}"))
    assert row_of(window, mark, panel)[0].strip() == "consume blur_x"
    thread = mark.text.split()[1]
    assert not window.items(f"thread {thread} at line {produce}")
    parallel = [row_of(window, item, panel)[0] for item in window.items(re.compile(f"thread {thread} within.*"))]
    assert len(parallel) == 1 and re.match(r"parallel \(?blur_y.s0.y.yo", parallel[0])

    window.click(window.wait_for(re.compile("produce blur_x ?"), panel))
    window.wait_for("legend blur_x grayscale")
    window.wait_for(f"picked line {produce}")
    window.click(window.wait_for("blur_y", window.wait_for("canvas")).at(0.2))
    window.wait_gone(f"picked line {produce}")
    window.click("All lines")
    window.wait_for(re.compile("(produce|consume) blur_. {"), panel)


def test_with_no_file_the_nest_is_the_traces(open_window, trace):
    window = at_end(open_window, trace("halide22/blur_parallel"))
    panel = show(window, "Loop nest")
    lines = window.items(re.compile("(pipeline|realize|produce|consume|parallel) .*"), panel)
    lefts = sorted({line.box[0] for line in lines})
    assert [(lefts.index(line.box[0]), line.text) for line in lines] == [
        (0, "pipeline blur_y"),
        (1, "realize blur_y"),
        (2, "produce blur_y"),
        (3, "parallel blur_y.s0.y.yo"),
        (4, "realize blur_x"),
        (5, "produce blur_x"),
        (5, "consume blur_x"),
    ]


def test_a_deep_nest_stays_readable(open_window, trace, tmp_path):
    opening = [f"{' ' * depth}consume f{depth} {{" for depth in range(120)]
    (tmp_path / "deep.stmt").write_text("\n".join([*opening, " " * 120 + "produce blur_x {", *["}"] * 121]))
    window = at_end(open_window, trace("halide22/blur_root"), "--stmt", "deep.stmt")
    window.wait_for(re.compile("consume f20 ?"))
    window.click(window.wait_for("blur_x", window.wait_for("canvas")).at(0.2))
    window.wait_for(re.compile("produce blur_x ?"), window.wait_for("panel Loop nest"))


def test_a_profile_beside_a_trace_shares_its_selection(open_window, trace):
    window = at_end(open_window, trace("halide22/blur_root"), "--profile", FIXTURES / "profile/two_pipelines.json")
    panel = window.wait_for("panel Profile")
    assert row_of(window, window.wait_for("blur_x", panel), panel) == ["blur_x", "5.00 ms", "50.0%", "-"]
    window.click(window.wait_for("blur_x", panel))
    window.wait_for("legend blur_x grayscale")
    window.click("Churn")
    assert row_of(window, window.wait_for("weights", panel), panel) == ["weights", "4.00 KiB", "1", "4.00 KiB"]
    window.click("Memory")
    assert "4.00 KiB" in window.tooltip(window.wait_for("weights", panel))

    window.choose(window.wait_for("blur_y", panel), "histogram")
    window.wait_for("bins", panel)
    window.click(window.wait_for("blur_y", window.wait_for("canvas")).at(0.2))
    window.wait_for("weights", panel)


def test_a_measured_profile_shows_its_spread_and_counts_the_warm_runs(open_window):
    spread = {"cold": 9e6, "min": 1e6, "low": 1.5e6, "high": 2.5e6, "max": 4e6}
    pipeline = {"name": "out", "runs": 1, "billed_runs": 37, "time_ns": 37 * 2e6, "run_ns": spread}
    pipeline["funcs"] = [{"name": "out", "time_ns": 7e7}]
    Path("measured.json").write_text(json.dumps({"pipelines": [pipeline]}))
    window = open_window("replay", "--profile", "measured.json")
    for text in ("2.00 ms", "9.00 ms", "37", "warm runs", "Most warm runs took from 1.50 ms to 2.50 ms."):
        window.wait_for(text)


def test_a_profile_opens_alone(open_window):
    window = open_window("replay", "--profile", FIXTURES / "profile/release14.txt")
    for text in ("20.0 ms", "Share of run time", "Peak memory", "Allocation churn", "60.0%", "7.81 KiB"):
        window.wait_for(text)
    assert window.overlaps() == []


@pytest.mark.parametrize(
    "name, size, scale",
    [("halide22/camera_pipe", (1280, 720), 1), ("halide14/harris", (2560, 1440), 2), ("halide22/tuple", (900, 560), 1)],
)
def test_no_text_overlaps_in_any_panel(open_window, trace, name, size, scale):
    profile = fixture_path("halide22/camera_pipe.profile.json" if "camera" in name else "profile/release21.txt")
    window = at_end(open_window, trace(name), "--profile", profile, "--scale", scale, size=size)
    window.rest()
    window.click(window.wait_for(re.compile("func .*")))
    for tab in PANELS:
        show(window, tab)
        window.rest()
        assert window.overlaps() == [], tab
