"""What sampling costs, and how far its figures can be trusted. The programs are JIT, on the newest Halide."""

import itertools
import json
import os
import re
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any

from measure import HLIVE, Word, ask, child_named, in_turn, require, resident_megabytes, run, show, show_ratio, start

HERE = Path(__file__).resolve().parent
KNOWN_SHARES = {"one": 1 / 8, "two": 2 / 8, "five": 5 / 8}
BURST_SECONDS = 0.2


def program(*arguments: Word) -> list[Word]:
    return [max(HERE.parents[1].glob("build-env/halide-*/bin/python")), HERE / "untraced.py", *arguments]


def profile(*arguments: Word) -> Any:
    run(HLIVE, "profile", "-o", "profile.hlive", "--", *program(*arguments))
    return ask("profile", "profile.hlive")


def burst(process: "subprocess.Popen[str]", runs: int) -> list[float]:
    assert process.stdin and process.stdout
    print(runs, file=process.stdin, flush=True)
    return [float(word) for word in process.stdout.readline().split()]


def task_microseconds(run_seconds: float) -> float:
    return run_seconds * len(os.sched_getaffinity(0)) / 256 * 1e6


def cost_of_runs(name: str) -> None:
    """Two processes take turns, in short bursts. Each pair lies differently in memory, so there are several."""
    times: dict[str, list[float]] = {"alone": [], "profiled": []}
    for _ in range(5):
        with start(*program(name)) as alone, start(HLIVE, "profile", "--", *program(name)) as profiled:
            processes = {"alone": alone, "profiled": profiled}
            for process in processes.values():
                assert process.stdout
                process.stdout.readline()
                burst(process, 3)
            runs = max(1, round(BURST_SECONDS / burst(alone, 3)[0]))
            bursts = in_turn({way: partial(burst, process, runs) for way, process in processes.items()}, rounds=9)
            require(len({checksum for rounds in bursts.values() for _, checksum in rounds}) == 1, "the outputs agree")
            for way, process in processes.items():
                times[way] += [seconds for seconds, _ in bursts[way]]
                process.communicate()
    if name.startswith("tasks"):
        name = f"tasks of {task_microseconds(statistics.median(times['alone'])):.0f} us"
    show_ratio(f"A run under profile / no hlive: {name}", times["profiled"], times["alone"], "<= 1.03")


def cost() -> None:
    """A run and a JIT compilation under `hlive profile`, against no hlive."""
    steps = round(256 * 100 / task_microseconds(run(*program("tasks256", 30)).last_line[0]))
    for name in "blur", "pyramid", f"tasks{steps}":
        cost_of_runs(name)

    def compiling(*command: Word) -> float:
        """With the first run, so that no work that was put off until then is missed."""
        compilation, first_run = run(*command).output.splitlines()[:2]
        return float(compilation) + float(first_run.split()[0])

    for name in "blur", "pyramid":
        ways: dict[str, list[Word]] = {"alone": [], "profiled": [HLIVE, "profile", "--"]}
        times = in_turn({way: partial(compiling, *words, *program(name, 1)) for way, words in ways.items()}, rounds=5)
        show_ratio(f"Compilation under profile / no hlive: {name}", times["profiled"], times["alone"], "<= 2")


def worst_miss(shares: dict[str, float], expected: dict[str, float]) -> float:
    return 100 * max(abs(shares.get(name, 0) - share) for name, share in expected.items())


def share_with_loop(result: Any) -> float:
    """Whatever is in no loop is taken to be the pipeline's own code, but for the allocator's time."""
    kinds = result["pipelines"][0]["shares_by_kind"]
    outside = 1 - sum(loop["time_share"] for loop in result["loops"])
    return float(1 - max(0, outside - kinds["allocator"]) / kinds["pipeline"])


def accuracy() -> None:
    """Samples that get a loop, and Funcs' shares against known costs and against Halide's profiler."""
    for name, runs in ("blur", 300), ("pyramid", 40):
        result = profile(name, runs)
        show(f"Samples in pipeline code with a loop: {name}", 100 * share_with_loop(result), "%", ">= 98")
    shares = {func["name"]: func["time_share"] for func in profile("known", 200)["funcs"]}
    show("Worst Func's share, against costs of 1, 2 and 5", worst_miss(shares, KNOWN_SHARES), " points", "<= 5")
    for name, runs in ("coarse", 150), ("pyramid", 40):
        # Both watch the same runs, since shares drift with the machine's speed.
        words: list[Word] = [HLIVE, "profile", "-o", "profile.hlive", "--", *program(name, runs)]
        printed = run(*words, HL_JIT_TARGET="host-profile", HL_NUM_THREADS=1).output
        times: dict[str, float] = {}
        for func, milliseconds in re.findall(r"^ +([\w$]+): +([\d.]+)ms", printed, re.M):
            times[func] = times.get(func, 0) + float(milliseconds)
        require(len(times) > 1, "Halide's profiler names the Funcs")
        shares = {func["name"]: func["time_share"] for func in ask("profile", "profile.hlive")["funcs"]}
        expected = {func: spent / sum(times.values()) for func, spent in times.items() if func in shares}
        show(f"Worst Func's share, against Halide's profiler: {name}", worst_miss(shares, expected), " points", "<= 5")


def compare(a: str, b: str) -> Any:
    return json.loads(run(HLIVE, "diff", a, b, "--json").output)["time"]


def noise() -> None:
    """`diff` of every two of twelve recordings of one program that calls its pipeline once."""
    for name in "blur", "known", "pyramid":
        paths = [f"{name}{number}.hlive" for number in range(12)]
        for path in paths:
            run(HLIVE, "profile", "--repeat", "-o", path, "--", *program(name, 1))
        verdicts = [compare(a, b) for a, b in itertools.combinations(paths, 2)]
        wrong = sum(not verdict["within_noise"] for verdict in verdicts)
        limit = 100 * (statistics.median(verdict["noise"] for verdict in verdicts) - 1)
        detail = f"{wrong} of {len(verdicts)}; it calls up to {limit:.0f}% noise"
        show(f"Pairs that diff calls different in time: {name}", 100 * wrong / len(verdicts), "%", "<= 5", detail)


def soak() -> None:
    """Ten minutes of 1,000 runs a second under `hlive profile`."""
    with start(HLIVE, "profile", "--json", "--", *program("paced", 610_000)) as hlive:
        time.sleep(5)
        children = {"relay": child_named(hlive.pid, "hlive-relay"), "program": child_named(hlive.pid, "python")}
        samples = []
        for _ in range(120):
            time.sleep(5)
            samples.append({name: resident_megabytes(pid) for name, pid in {"command": hlive.pid, **children}.items()})
        result = json.loads(hlive.communicate()[0])
    require(result["pipelines"][0]["runs"] == 610_000, "every run is counted")
    for name in samples[0]:
        early, late = (max(sample[name] for sample in part) for part in (samples[:24], samples[-24:]))
        show(f"Memory of the {name}, last two minutes / first two", late / early, "x", "<= 1.05", f"{late:.0f} MB")
