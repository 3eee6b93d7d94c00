"""Large pipelines and long runs, and whether the report's advice pays."""

import json
from functools import partial

from measure import DRIVER, HLIVE, ask, child_named, in_turn, require, resident_megabytes, run, show, show_ratio, start
from tracing import record
from watching import PLAYER, slow_end, watch_runs, window


def advice() -> None:
    """The tutorial's walk: the untraced demo blur at 2048x2048, following the report."""
    steps = {"inline": {"scalar", "serial", "inlining"}, "root-parallel": {"locality"}, "parallel": set()}
    for schedule, kinds in steps.items():
        size = "512x512" if schedule == "inline" else "2048x2048"  # At full size, its 327 M events take minutes.
        report = json.loads(run(HLIVE, "report", "--json", HLIVE.with_name("hlive-demo"), schedule, size).output)
        require({finding["kind"] for finding in report["findings"]} == kinds, f"{schedule} has the findings {kinds}")

    def untraced(schedule: str) -> float:
        return float(run(HLIVE, "demo", schedule, "--size", "2048x2048", "--time").output.split()[0]) / 1e3

    times = in_turn({schedule: partial(untraced, schedule) for schedule in steps}, rounds=3)
    show_ratio("No schedule / after the first advice", times["inline"], times["root-parallel"], ">= 1")
    show_ratio("After the first advice / after the second", times["root-parallel"], times["parallel"], ">= 1")


def pyramid() -> None:
    """The eight-level pyramid at 1536x2560 in colour."""
    times = in_turn(
        {
            "stock": lambda: run(DRIVER, "pyramid", 1, HL_TRACE_FILE="/dev/null").seconds,
            "hlive": lambda: record("pyramid", "pyramid.hlive").seconds,
        },
        rounds=3,
    )
    result = run(HLIVE, "report", "-t", "pyramid.hlive", "--json")
    report = json.loads(result.output)
    lanes = report["totals"]["loads"] + report["totals"]["stores"]
    require(report["funcs"][-1]["stores"] == 1536 * 2560 * 3 and not report["notes"], "the whole pyramid is recorded")
    show("Lanes", lanes / 1e6, " M", ">= 500", f"{len(report['funcs'])} Funcs")
    show_ratio("Record to .hlive / stock handler to /dev/null", times["hlive"], times["stock"], "<= 1")
    show("Report, lanes a second", lanes / result.seconds / 1e6, " M", ">= 50")
    show("Report, memory", result.peak_megabytes, " MB", "<= 4000")
    for title, source in {"the file": ["pyramid.hlive"], "a watched run": ["--", str(DRIVER), "pyramid", "1"]}.items():
        oldest, _, seconds, slowest = run(PLAYER, *source).last_line
        require(oldest == 0, "all of the past is kept")
        show(f"Slowest of 40 seeks in {title}", slowest * 1e3, " ms", "<= 250", f"ready after {seconds:.0f} s")
    with window("run", "--speed", "max", "--", DRIVER, "pyramid", 1, "wait") as hlive:
        drawn = watch_runs(hlive, 1)
        seconds = (drawn[-1].shown_at - drawn[0].shown_at) / 1e9
        show("Watched: 99th-percentile frame", slow_end([f.frame_ns for f in drawn]), " ms", "", f"{seconds:.0f} s in all")


def many_funcs() -> None:
    """A tree of 500 Funcs, and how time and memory grow with the length of a run."""

    def whole(runs: int) -> float:
        return record("tree", "tree.hlive", runs=runs).seconds + run(HLIVE, "report", "-t", "tree.hlive").seconds

    times = in_turn({"1": partial(whole, 1), "8": partial(whole, 8)}, rounds=3)
    require(len(ask("list", "-t", "tree.hlive")) == 501, "500 Funcs and an input are recorded")
    show_ratio("Record and report 500 Funcs, eight runs / one", times["8"], times["1"], "<= 8.8")
    with start(HLIVE, "record", "-o", "long.hlive", "--", DRIVER, "tree", 20, "wait") as recorder:
        assert recorder.stdin and recorder.stdout
        sizes = []
        for _ in range(19):
            print(file=recorder.stdin, flush=True)
            recorder.stdout.readline()
            sizes.append([resident_megabytes(child_named(recorder.pid, name)) for name in ("bench-driver", "hlive-relay")])
        recorder.communicate("\n")
    for title, early, late in zip(("program", "relay"), sizes[1], sizes[-1]):
        show(f"Memory of the {title}, after 19 runs / after 2", late / early, "x", "<= 1.1", f"{late:.0f} MB")
    with window("run", "--speed", "max", "--", DRIVER, "tree", 8, "wait") as hlive:
        show("Watched: 99th-percentile frame", slow_end([f.frame_ns for f in watch_runs(hlive, 8)]), " ms")


def wrap() -> None:
    """More than 2^31 events in one recording, so that Halide's 32-bit ids wrap."""
    runs = 256
    record("scalar", "one.hlive")
    seconds = record("scalar", "long.hlive", runs=runs).seconds
    one, long = ask("info", "-t", "one.hlive"), ask("info", "-t", "long.hlive")
    require(long["packets"] == runs * one["packets"] > 2**31 and long["runs"] == runs, "every event is recorded")
    first, last = ask("stats", "-t", "one.hlive"), ask("stats", "-t", "long.hlive", "--run", runs)
    fields = ["loads", "stores", "elements_stored", "realizations", "max_reuse_distance"]
    require(all(a[f] == b[f] for a, b in zip(first, last, strict=True) for f in fields), "the last run is as the first")
    show("Events recorded a second", long["packets"] / seconds / 1e6, " M", "", f"{long['packets']:,} in all")
