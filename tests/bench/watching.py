"""The live model, seeking, and the real window under Xvfb."""

import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from measure import BUILD, DRIVER, HLIVE, Word, child_named, require, resident_megabytes, run, show, start
from tracing import stock

PLAYER = BUILD / "bench-player"


class Frame(NamedTuple):
    shown_at: int
    frame_ns: int
    latency_ns: int
    position: int
    newest: int
    ended: int


def frames() -> list[Frame]:
    lines = Path("frames").read_text().split("\n")[1:-1] if Path("frames").exists() else []
    return [Frame(*map(int, line.split())) for line in lines]


@contextlib.contextmanager
def window(*arguments: Word) -> Iterator["subprocess.Popen[str]"]:
    """hlive at 1920x1080 on a display of its own, with no GPU."""
    Path("frames").unlink(missing_ok=True)
    with start("sh", "-c", "exec Xvfb -displayfd 1 -screen 0 1920x1080x24 -nolisten tcp 2>/dev/null") as server:
        assert server.stdout
        try:
            display = f":{server.stdout.readline().strip()}"
            with start(HLIVE, *arguments, DISPLAY=display, HLIVE_TEST_SIZE="1920x1080", HLIVE_TEST_TIMES="frames") as hlive:
                try:
                    while not frames():
                        require(hlive.poll() is None, "the window opens")
                        time.sleep(0.1)
                    yield hlive
                finally:
                    hlive.terminate()
        finally:
            server.terminate()


def watch_runs(hlive: "subprocess.Popen[str]", runs: int) -> list[Frame]:
    """Lets a waiting driver run, and gives the frames that were drawn until the window had shown all of it."""
    assert hlive.stdin
    time.sleep(1)
    before = len(frames())
    print("\n" * (runs - 1), file=hlive.stdin, flush=True)
    while not frames()[-1].ended:
        require(hlive.poll() is None, "the window stays open")
        time.sleep(0.5)
    return frames()[before:]


def slow_end(values: list[int]) -> float:
    """The 99th percentile, in milliseconds."""
    return sorted(values)[(len(values) * 99 - 1) // 100] / 1e6


def processor_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def live() -> None:
    """The model with its checkpoints, fed by a running program, and seeking in a file."""

    def rate() -> float:
        _, packets, seconds, _ = run(PLAYER, "--", DRIVER, "scalar", 3).last_line
        return packets / seconds / 1e6

    show("Live model, lossless, scalar events a second", statistics.median(rate() for _ in range(5)), " M", ">= 20")
    stock("scalar", "one.hltrace")
    show("Slowest of 40 seeks in 8.7 M packets", run(PLAYER, "one.hltrace").last_line[3] * 1e3, " ms", "<= 100")


def frame_times() -> None:
    """The window at 1920x1080 with the software renderer."""
    with window("run", "--speed", "max", "--", DRIVER, "parallel", 12, "wait") as hlive:
        drawn = watch_runs(hlive, 12)
        show("99th-percentile frame, parallel blur at full speed", slow_end([f.frame_ns for f in drawn]), " ms", "<= 33", f"{len(drawn)} frames")  # fmt: skip
        time.sleep(2)
        before = processor_seconds(hlive.pid)
        time.sleep(3)
        show("Processor use of a window at rest", (processor_seconds(hlive.pid) - before) / 3 * 100, "%", "<= 1")
    with window("run", "--speed", "max", "--", DRIVER, "tasks", 12, "wait") as hlive:
        ages = [f.latency_ns for f in watch_runs(hlive, 12) if f.latency_ns]
        show("Event to screen, 99th percentile, when it keeps up", slow_end(ages), " ms", "<= 100", f"{len(ages)} frames")


def temporary_megabytes(pid: int) -> float:
    """The disk that the process's unnamed files take."""
    files = [path.stat() for path in Path(f"/proc/{pid}/fd").iterdir() if path.is_file()]
    return sum({f.st_ino: f.st_blocks * 512 for f in files if not f.st_nlink}.values()) / 1e6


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
