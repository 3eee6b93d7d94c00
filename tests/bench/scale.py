"""Large pipelines and long runs, and whether the report's advice pays."""

import json
import statistics
from functools import partial
from pathlib import Path

from baseline import baseline
from measure import DRIVER, HLIVE, ask, child_named, in_turn, require, resident_megabytes, run, show, show_ratio, start
from tracing import figures, record
from watching import PLAYER, Watched, show_frames, watch


def advice() -> None:
    """The untraced demo blur at 2048x2048, following the report."""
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
    """The eight-level pyramid at 1536x2560 in colour: recording it, its report, and opening its file."""
    old = baseline() / "hlive"
    record("pyramid", "old.hlive", hlive=old)
    results = in_turn(
        {
            "stock": lambda: run(DRIVER, "pyramid", 1, HL_TRACE_FILE="/dev/null"),
            "record": lambda: record("pyramid", "pyramid.hlive"),
            "open": lambda: run(PLAYER, "--end", "pyramid.hlive"),
            "report": lambda: run(HLIVE, "report", "-t", "pyramid.hlive", "--json"),
            "old": lambda: run(old, "report", "-t", "old.hlive", "--json"),
        },
        rounds=3,
    )
    times = {name: [result.seconds for result in rounds] for name, rounds in results.items()}
    report, old_report = (json.loads(results[name][-1].output) for name in ("report", "old"))
    require(report["funcs"][-1]["stores"] == 1536 * 2560 * 3 and not report["notes"], "the whole pyramid is recorded")
    fields = ["name", "loads", "stores", "elements_stored", "elements_never_loaded", "redundant_stores"]
    ours, theirs = (sorted([func[field] for field in fields] for func in r["funcs"]) for r in (report, old_report))
    require(ours == theirs, "both builds report the same figures")
    lanes = report["totals"]["loads"] + report["totals"]["stores"]
    show("Lanes", lanes / 1e6, " M", ">= 500", f"{len(report['funcs'])} Funcs")
    size, old_size = (Path(path).stat().st_size / 1e6 for path in ("pyramid.hlive", "old.hlive"))
    show("This build / baseline, size of the .hlive", size / old_size, "x", "", f"{size:.0f} MB / {old_size:.0f} MB")
    show_ratio("Record to .hlive / stock handler to /dev/null", times["record"], times["stock"], "<= 1")
    show_ratio("Baseline / this build, report", times["old"], times["report"], ">= 4")
    peak, old_peak = (max(result.peak_megabytes for result in results[name]) for name in ("report", "old"))
    show("This build / baseline, memory of report", peak / old_peak, "x", "<= 1", f"{peak:.0f} MB / {old_peak:.0f} MB")
    show("Report, lanes a second", lanes / statistics.median(times["report"]) / 1e6, " M", ">= 50")

    ends, opening = zip(*(result.last_line for result in results["open"]))
    require(ends[-1] == ask("info", "-t", "pyramid.hlive")["packets"], "the cursor reaches the last packet")
    show_ratio("Open the file and seek to its end / record it", list(opening), times["record"], "<= 0.5")
    for title, source in {"the file": ["pyramid.hlive"], "a watched run": ["--", str(DRIVER), "pyramid", "1"]}.items():
        oldest, _, seconds, slowest = run(PLAYER, *source).last_line
        require(oldest == 0, "all of the past is kept")
        show(f"Slowest of 40 seeks in {title}", slowest * 1e3, " ms", "<= 250", f"ready after {seconds:.1f} s")


def watched_pyramid() -> None:
    """The pyramid in the window at --speed max, alone and while it is recorded."""
    old = baseline() / "hlive"

    def both() -> Watched:
        Path("both.hlive").unlink(missing_ok=True)
        return watch("pyramid", 1, "-o", "both.hlive")

    runs = in_turn(
        {
            "record": lambda: Watched([], record("pyramid", "alone.hlive").seconds, 0),
            "watch": lambda: watch("pyramid", 1),
            "both": both,
        },
        rounds=5,
    )
    require(figures("both.hlive") == figures("alone.hlive"), "watching does not change the recording")
    times = {name: [watched.seconds for watched in rounds] for name, rounds in runs.items()}
    show_ratio("Watch / record", times["watch"], times["record"], "<= 2")
    show("Spool", max(watched.spool_megabytes for watched in runs["watch"]), " MB", "<= 2000")
    slower = [max(pair) for pair in zip(times["record"], times["watch"])]
    show_ratio("Record and watch at once / the slower of the two", times["both"], slower, "<= 1")
    # One of the baseline's runs has as many frames as all of those.
    before = watch("pyramid", 1, command=old)
    show("The baseline's watch", before.seconds, " s", "", f"{before.spool_megabytes:.0f} MB of spool")
    show_frames("pyramid", [before], runs["watch"], ">= 3")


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
    commands = {"old": baseline() / "hlive", "new": HLIVE}
    watched = in_turn({name: partial(watch, "tree", 8, command=command) for name, command in commands.items()}, rounds=3)
    show_frames("500 Funcs", watched["old"], watched["new"], ">= 4")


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
