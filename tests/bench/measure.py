"""Running commands in turn, and setting what they took against a target."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

BUILD = Path(os.environ.get("HLIVE_TEST_BUILD", Path(__file__).resolve().parents[2] / "build")).resolve()
HLIVE = BUILD / "hlive"
DRIVER = BUILD / "bench" / "bench-driver"
ROUNDS = 7

Word = str | Path | int
Sample = TypeVar("Sample")


@dataclass
class Result:
    seconds: float
    peak_megabytes: float
    output: str

    @property
    def last_line(self) -> list[float]:
        return [float(word) for word in self.output.splitlines()[-1].split()]


def start(*command: Word, **variables: Word) -> "subprocess.Popen[str]":
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    words = [str(word) for word in command]
    return subprocess.Popen(words, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def run(*command: Word, **variables: Word) -> Result:
    """The time is the whole command's, from before its start to after its exit."""
    began = time.perf_counter()
    with start(*command, **variables) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - began
    require(process.returncode == 0, f"{command} exits with 0, not {process.returncode}")
    return Result(seconds, usage.ru_maxrss * 1024 / 1e6, output)


def ask(*arguments: Word, hlive: Path = HLIVE) -> Any:
    return json.loads(run(hlive, *arguments, "--json").output)


def in_turn(variants: Mapping[str, Callable[[], Sample]], rounds: int = ROUNDS) -> dict[str, list[Sample]]:
    """Each variant's samples. They take turns, so that a slow spell of the machine falls on all alike."""
    samples = [{name: variant() for name, variant in variants.items()} for _ in range(rounds)]
    return {name: [sample[name] for sample in samples] for name in variants}


def child_named(parent: int, name: str) -> int:
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, _, tail = path.read_text().rpartition(")")
        except OSError:
            continue
        if head.endswith(f"({name}") and int(tail.split()[1]) == parent:
            return int(path.parent.name)
    raise SystemExit(f"bench: process {parent} has no child {name}")


def resident_megabytes(pid: int, kinds: tuple[str, ...] = ("RssAnon", "RssShmem")) -> float:
    """Leaves out mapped files, which the system can take back."""
    lines = [line.split() for line in Path(f"/proc/{pid}/status").read_text().splitlines()]
    return sum(int(words[1]) for words in lines if words[0][:-1] in kinds) * 1024 / 1e6


def require(holds: bool, what: str) -> None:
    """A wrong result ends the benchmark; a missed target does not."""
    if not holds:
        raise SystemExit(f"bench: expected that {what}")


def show(figure: str, value: float, unit: str, target: str = "", detail: str = "") -> None:
    """`target` is such as "<= 1.15", or empty."""
    verdict = ""
    if target:
        relation, bound = target.split()
        verdict = "met" if (value <= float(bound) if relation == "<=" else value >= float(bound)) else "MISSED"
    number = f"{value:.0f}" if value >= 100 else f"{value:.3g}"
    print(f"  {figure:<62} {number + unit:>10}  {target:<8} {verdict:<6}  {detail}".rstrip(), flush=True)


def show_ratio(figure: str, over: list[float], under: list[float], target: str = "") -> None:
    """The median of the rounds' ratios, their range, and the median times."""
    ratios = [a / b for a, b in zip(over, under, strict=True)]
    times = " / ".join(f"{statistics.median(samples) * 1e3:.0f} ms" for samples in (over, under))
    show(figure, statistics.median(ratios), "x", target, f"{min(ratios):.2f} to {max(ratios):.2f}; {times}")
