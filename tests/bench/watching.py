"""The live model, seeking, and the real window under Xvfb."""

import contextlib
import os
import stat
import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from baseline import baseline
from measure import BUILD, DRIVER, HLIVE, Word, child_named, in_turn, require, resident_megabytes, run, show, show_ratio, start
from tracing import stock

PLAYER = BUILD / "bench-player"


class Frame(NamedTuple):
    shown_at: int
    frame_ns: int
    latency_ns: int
    position: int
    newest: int
    ended: int


class Watched(NamedTuple):
    frames: list[Frame]
    seconds: float  # From the program's first run to the first frame that shows its end.
    spool_megabytes: float


def frames() -> list[Frame]:
    lines = Path("frames").read_text().split("\n")[1:-1] if Path("frames").exists() else []
    return [Frame(*map(int, line.split())) for line in lines]


@contextlib.contextmanager
def window(*arguments: Word, command: Path = HLIVE) -> Iterator["subprocess.Popen[str]"]:
    """hlive at 1920x1080 on a display of its own, with no GPU."""
    Path("frames").unlink(missing_ok=True)
    with start("sh", "-c", "exec Xvfb -displayfd 1 -screen 0 1920x1080x24 -nolisten tcp 2>/dev/null") as server:
        assert server.stdout
        try:
            display = f":{server.stdout.readline().strip()}"
            with start(command, *arguments, DISPLAY=display, XDG_STATE_HOME=os.path.abspath("state"), HLIVE_TEST_SIZE="1920x1080", HLIVE_TEST_TIMES="frames") as hlive:
                try:
                    while not frames():
                        require(hlive.poll() is None, "the window opens")
                        time.sleep(0.1)
                    yield hlive
                finally:
                    hlive.terminate()
        finally:
            server.terminate()


def temporary_megabytes(pid: int) -> float:
    """The disk that the process's unnamed files take."""
    blocks = {}
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            file = path.stat()
            if stat.S_ISREG(file.st_mode) and not file.st_nlink:
                blocks[file.st_dev, file.st_ino] = file.st_blocks
    return sum(blocks.values()) * 512 / 1e6


def watch_runs(hlive: "subprocess.Popen[str]", runs: int) -> Watched:
    """Lets a waiting driver run, until the window has shown all of it."""
    assert hlive.stdin
    time.sleep(1)
    began, spool = time.monotonic_ns(), 0.0
    print("\n" * (runs - 1), file=hlive.stdin, flush=True)
    while not frames()[-1].ended:
        time.sleep(0.5)
        require(hlive.poll() is None, "the window stays open")
        spool = max(spool, temporary_megabytes(hlive.pid))
    drawn = [frame for frame in frames() if frame.shown_at > began]
    last = next(index for index, frame in enumerate(drawn) if frame.ended)
    return Watched(drawn[: last + 1], (drawn[last].shown_at - began) / 1e9, spool)


def watch(name: str, runs: int, *options: Word, command: Path = HLIVE) -> Watched:
    with window("run", "--speed", "max", *options, "--", DRIVER, name, runs, "wait", command=command) as hlive:
        return watch_runs(hlive, runs)


def slow_end(values: list[int]) -> float:
    """The 99th percentile, in milliseconds."""
    return sorted(values)[(len(values) * 99 - 1) // 100] / 1e6


def show_frames(title: str, old: list[Watched], new: list[Watched], target: str) -> None:
    """The rounds' frames are taken together, since one short run has too few for a percentile."""
    require(len({run.frames[-1].position for run in old + new}) == 1, "both builds show the same packets")
    before, after = ([frame.frame_ns for run in runs for frame in run.frames] for runs in (old, new))
    detail = f"{slow_end(before):.1f} ms of {len(before)} frames / {slow_end(after):.1f} ms of {len(after)}"
    show(f"Baseline / this build, 99th-percentile frame, {title}", slow_end(before) / slow_end(after), "x", target, detail)


def processor_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def live() -> None:
    """The model with its checkpoints, fed by a running program, and seeking in a file."""
    players = {"old": baseline() / PLAYER.name, "new": PLAYER}
    results = in_turn({name: partial(run, player, "--", DRIVER, "scalar", 3) for name, player in players.items()}, 5)
    counts = {result.last_line[1] for name in players for result in results[name]}
    require(len(counts) == 1, "both builds play the same packets")
    old, new = ([result.last_line[2] for result in results[name]] for name in players)
    show_ratio("Baseline / this build, live model at --speed max", old, new, ">= 3")
    show("Live model, lossless, scalar events a second", counts.pop() / statistics.median(new) / 1e6, " M", ">= 20")
    stock("scalar", "one.hltrace")
    show("Slowest of 40 seeks in 8.7 M packets", run(PLAYER, "one.hltrace").last_line[3] * 1e3, " ms", "<= 100")


def frame_times() -> None:
    """The window at 1920x1080 with the software renderer."""
    with window("run", "--speed", "max", "--", DRIVER, "parallel", 12, "wait") as hlive:
        drawn = watch_runs(hlive, 12).frames
        show("99th-percentile frame, parallel blur at full speed", slow_end([f.frame_ns for f in drawn]), " ms", "<= 33", f"{len(drawn)} frames")  # fmt: skip
        time.sleep(2)
        before = processor_seconds(hlive.pid)
        time.sleep(3)
        show("Processor use of a window at rest", (processor_seconds(hlive.pid) - before) / 3 * 100, "%", "<= 1")
    ages = [f.latency_ns for f in watch("tasks", 12).frames if f.latency_ns]
    show("Event to screen, 99th percentile, when it keeps up", slow_end(ages), " ms", "<= 100", f"{len(ages)} frames")


def soak() -> None:
    """Ten minutes of a looping pipeline in the window, with a spool of 512 MiB."""
    with window("run", "--speed", "max", "--spool", "512M", "--", "sh", "-c", 'exec "$0" lanes 1000000 >/dev/null', DRIVER) as hlive:  # fmt: skip
        time.sleep(5)
        pids = {"window": hlive.pid, "relay": child_named(hlive.pid, "hlive-relay"), "program": child_named(hlive.pid, "bench-driver")}  # fmt: skip
        samples = []
        for _ in range(120):
            time.sleep(5)
            samples.append({"spool": temporary_megabytes(hlive.pid), **{n: resident_megabytes(p) for n, p in pids.items()}})  # fmt: skip
        for name in pids:
            early, late = (max(sample[name] for sample in part) for part in (samples[:24], samples[-24:]))
            show(f"Memory of the {name}, last two minutes / first two", late / early, "x", "<= 1.1", f"{late:.0f} MB")
        show("Largest spool", max(s["spool"] for s in samples), " MB", "<= 537", f"{frames()[-1].newest:,} packets")
