"""What tracing costs the program, and how fast files are written and read."""

import os
import signal
from functools import partial
from pathlib import Path
from typing import Any

from baseline import baseline
from measure import BUILD, DRIVER, HLIVE, Result, Word, ask, child_named, in_turn, require, run, show, show_ratio, start

BLURS = {"scalar": "scalar", "lanes": "16 lanes", "parallel": "scalar, parallel"}
WALL, PROCESSOR = 0, 1
QUIETLY = ("sh", "-c", 'exec "$@" 2>/dev/null', "sh")  # For a command whose warning is expected.


def stock(name: str, path: str, runs: int = 1) -> Result:
    Path(path).unlink(missing_ok=True)
    return run(DRIVER, name, runs, HL_TRACE_FILE=path)


def record(
    name: str, path: str, *options: Word, runs: int = 1, quiet: bool = False, hlive: Path = HLIVE, **variables: Word
) -> Result:
    Path(path).unlink(missing_ok=True)
    return run(*(QUIETLY if quiet else ()), hlive, "record", "-o", path, *options, "--", DRIVER, name, runs, **variables)


def empty(name: str) -> float:
    return run(DRIVER, name, 2, "empty").last_line[WALL]


def idle(name: str) -> float:
    return run(DRIVER, name, 2, LD_PRELOAD=BUILD / "libhlive.so").last_line[WALL]


def with_full_rings() -> float:
    """The relay is stopped after one run. The next fills the rings and gives up on it, and the third is timed."""
    seconds = 0.0
    with start(*QUIETLY, HLIVE, "record", "-o", "full.hlive", "--", DRIVER, "scalar", 3, "wait", HLIVE_TIMEOUT="0.5") as recorder:  # fmt: skip
        assert recorder.stdin and recorder.stdout
        for turn in range(3):
            print(file=recorder.stdin, end="\n", flush=True)
            seconds = float(recorder.stdout.readline().split()[WALL])
            if turn != 1:
                os.kill(child_named(recorder.pid, "hlive-relay"), signal.SIGCONT if turn else signal.SIGSTOP)
    return seconds


def shim() -> None:
    """The handler's cost inside the pipeline."""
    for name, title in BLURS.items():
        times = in_turn({"empty": partial(empty, name), "idle": partial(idle, name)}, rounds=15)
        show_ratio(f"Idle shim / empty handler, {title}", times["idle"], times["empty"], "<= 1.15")

    times = in_turn(
        {
            "empty": partial(empty, "scalar"),
            "func": lambda: record("scalar", "filtered.hlive", "--func", "none", runs=2, quiet=True).last_line[WALL],
            "region": lambda: record("scalar", "filtered.hlive", "--region", "0:8,0:8", runs=2).last_line[WALL],
            "full": with_full_rings,
        },
        rounds=11,
    )
    record("scalar", "whole.hlive")
    full, whole = ask("info", "-t", "full.hlive"), ask("info", "-t", "whole.hlive")
    require(0 < full["lost"] == 3 * whole["packets"] - full["packets"], "delivered + lost = emitted")
    show_ratio("Filtered out by --func / empty handler", times["func"], times["empty"], "<= 1.3")
    show_ratio("Filtered out by --region / empty handler", times["region"], times["empty"], "<= 1.3")
    show_ratio("Only counted, the rings being full / empty handler", times["full"], times["empty"], "<= 1.3")

    def thread_time(threads: int) -> float:
        return record("parallel", "threads.hlive", runs=2, HL_NUM_THREADS=threads).last_line[PROCESSOR]

    times = in_turn({"1": partial(thread_time, 1), "8": partial(thread_time, 8)})
    show_ratio("Thread time an event, 8 threads / 1", times["8"], times["1"], "<= 1.2")


def task_timeline() -> None:
    """An untraced parallel pipeline, in its third run: the relay starts NNG's threads during the second."""
    times = in_turn(
        {
            "alone": lambda: run(DRIVER, "tasks", 3).last_line[WALL],
            "watched": lambda: record("tasks", "tasks.hlive", runs=3).last_line[WALL],
        },
        rounds=21,
    )
    tasks = ask("info", "-t", "tasks.hlive")["packets"] // 6
    require(tasks == 4096, "each task is recorded")
    each = run(DRIVER, "tasks", 2).last_line[PROCESSOR] / tasks
    show_ratio(f"Task timeline / no hlive, tasks of {each * 1e6:.0f} us", times["watched"], times["alone"], "<= 1.02")


def figures(path: str, hlive: Path = HLIVE) -> list[list[Any]]:
    """Those of a whole recording that do not depend on how threads interleave."""
    info = ask("info", "-t", path, hlive=hlive)
    require(info["complete"] and not info["lost"], f"{path} is whole")
    fields = ["name", "loads", "stores", "elements_loaded", "elements_stored", "min_value", "max_value", "realizations"]
    return [[row[field] for field in fields] for row in ask("stats", "-t", path, hlive=hlive)]


def recording() -> None:
    """A whole `hlive record`, against an empty handler and against Halide's stock handler writing a file."""
    over_empty = {"scalar": "<= 1.5", "lanes": "<= 2.2", "parallel": "<= 2"}
    under_stock = {"scalar": (">= 4", ">= 3"), "lanes": (">= 3", ""), "parallel": (">= 10", ">= 6")}
    old = baseline() / "hlive"
    for name, title in BLURS.items():
        # Apart from the rounds below, whose large files the system is still writing back during the next variant.
        os.sync()
        times = in_turn(
            {
                "empty": lambda: run(DRIVER, name, 1, "empty").seconds,
                "hlive": lambda: record(name, "ours.hlive").seconds,
                "old": lambda: record(name, "old.hlive", hlive=old).seconds,
            },
            rounds=21,
        )
        show_ratio(f"Record to .hlive / empty handler, {title}", times["hlive"], times["empty"], over_empty[name])
        show_ratio("    The same of the baseline", times["old"], times["empty"])
        times = in_turn(
            {
                "stock": lambda: stock(name, "stock.hltrace").seconds,
                "hlive": lambda: record(name, "ours.hlive").seconds,
                "hltrace": lambda: record(name, "ours.hltrace").seconds,
            },
            rounds=5,
        )
        wanted = figures("stock.hltrace")
        require(figures("old.hlive", old) == wanted, "the baseline finds the same figures")
        for ending, target in zip(("hlive", "hltrace"), under_stock[name]):
            require(figures(f"ours.{ending}") == wanted, f"ours.{ending} holds what Halide's own file does")
            run(HLIVE, "diff", "stock.hltrace", f"ours.{ending}")
            show_ratio(f"Stock handler / record to .{ending}, {title}", times["stock"], times[ending], target)


def files() -> None:
    """The size of an .hlive, and the speed of `stats`."""
    old = baseline() / "hlive"
    for name, target in (("lanes", "<= 0.5"), ("scalar", "<= 0.35")):
        stock(name, "one.hltrace")
        os.sync()
        require(ask("stats", "-t", "one.hltrace") == ask("stats", "-t", "one.hltrace", hlive=old), "both builds agree")
        times = in_turn(
            {
                "md5sum": lambda: run("md5sum", "one.hltrace").seconds,
                "stats": lambda: run(HLIVE, "stats", "-t", "one.hltrace").seconds,
            },
            rounds=11,
        )
        show_ratio(f"stats / md5sum, {BLURS[name]}", times["stats"], times["md5sum"], target)

    record("scalar", "one.hlive")
    record("scalar", "old.hlive", hlive=old)
    require(ask("stats", "-t", "one.hlive") == ask("stats", "-t", "old.hlive", hlive=old), "both builds agree")
    times = in_turn(
        {
            "old": lambda: run(old, "stats", "-t", "old.hlive").seconds,
            "new": lambda: run(HLIVE, "stats", "-t", "one.hlive").seconds,
        },
        rounds=15,
    )
    show_ratio("Baseline / this build, stats of the scalar .hlive", times["old"], times["new"], ">= 5")
    run("zstd", "-1", "-q", "-f", "one.hltrace")
    ours, theirs = (Path(path).stat().st_size for path in ("one.hlive", "one.hltrace.zst"))
    show(".hlive / zstd -1 of Halide's file, scalar", ours / theirs, "x", "<= 0.5", f"{ours:,} / {theirs:,} bytes")

    stock("scalar", "ten.hltrace", runs=10)
    peaks = {}

    def stats(path: str) -> float:
        result = run(HLIVE, "stats", "-t", path)
        peaks[path] = result.peak_megabytes
        return result.seconds

    times = in_turn({path: partial(stats, path) for path in ("one.hltrace", "ten.hltrace")}, rounds=3)
    show("Memory of stats, scalar", peaks["one.hltrace"], " MB", "<= 200")
    show_ratio("stats of ten runs / of one", times["ten.hltrace"], times["one.hltrace"], "<= 11")
    show("Memory of ten runs / of one", round(peaks["ten.hltrace"] / peaks["one.hltrace"], 2), "x", "<= 1")
