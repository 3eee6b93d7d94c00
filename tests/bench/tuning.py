"""The findings and `tune`, on the pipelines of corpus/ and the newest Halide.

HLIVE_TEST_PYTHON names another Halide's Python, and HLIVE_TEST_CORPUS some of the pipelines, with commas between.
"""

import json
import math
import os
import statistics
from functools import partial
from pathlib import Path
from typing import Any

from measure import HLIVE, Word, in_turn, require, run, show

HERE = Path(__file__).resolve().parent
ALL = sorted(path.stem for path in (HERE / "corpus").glob("*.py") if path.stem != "runner")
PIPELINES = os.environ["HLIVE_TEST_CORPUS"].split(",") if "HLIVE_TEST_CORPUS" in os.environ else ALL
PROFILED_SECONDS = 0.5
TIMED_SECONDS = 0.3
NOISE = 1.1  # What is allowed beyond the range of the pasted program's own times.


def program(name: str, schedule: str, *options: Word) -> list[Word]:
    python = os.environ.get("HLIVE_TEST_PYTHON") or max(HERE.parents[1].glob("build-env/halide-*/bin/python"))
    return [python, HERE / "corpus" / f"{name}.py", schedule, *options]


def answer(*command: Word) -> Any:
    """Halide's Python prints its warnings on stdout, ahead of the JSON."""
    return json.loads("{" + f"\n{run(*command).output}".partition("\n{")[2])


def runs_in(seconds: float, run_ns: float) -> int:
    return max(3, round(seconds * 1e9 / run_ns))


def pasting(name: str, schedule: str, statements: str) -> list[Word]:
    Path("pasted.py").write_text(statements)
    return program(name, schedule, "--paste", "pasted.py")


def times_in_turn(programs: dict[str, list[Word]], rounds: int) -> dict[str, list[float]]:
    """The fastest run of each process, which is what a trial measures too. All must give the same output."""
    first = {way: answer(*words, "--runs", 3) for way, words in programs.items()}
    sums = [each["sum"] for each in first.values()]
    require(math.isclose(min(sums), max(sums), rel_tol=1e-3), f"{programs} agree, unlike {sums}")
    ways = {
        way: partial(answer, *words, "--runs", runs_in(TIMED_SECONDS, first[way]["min_ns"]))
        for way, words in programs.items()
    }
    return {way: [each["min_ns"] for each in answers] for way, answers in in_turn(ways, rounds).items()}


def profile(name: str, schedule: str) -> tuple[list[Any], str, float]:
    """The findings, the mistake's cause, and the time that they took as a share of what is allowed."""
    first = answer(*program(name, schedule, "--runs", 3))
    words = program(name, schedule, "--runs", runs_in(PROFILED_SECONDS, first["min_ns"]))
    alone, profiled = run(*words), run(HLIVE, "profile", "--json", "--", *words)
    return json.loads(profiled.output)["findings"], first["cause"], profiled.seconds / (2 * alone.seconds + 1)


def gain_of_first_fix(name: str, found: list[Any]) -> float:
    """1 where there is none."""
    if not found or not found[0]["fix_python"]:
        return 1
    ways = {"as it is": program(name, "mistaken"), "fixed": pasting(name, "mistaken", found[0]["fix_python"])}
    times = times_in_turn(ways, rounds=3)
    return statistics.median(times["as it is"]) / statistics.median(times["fixed"])


def findings() -> None:
    """Whether `profile` names each mistake of the corpus, mends it, and is silent on the expert schedules."""
    named, alarms, gains, delays = [], [], [], []
    for name in PIPELINES:
        found, cause, delay = profile(name, "mistaken")
        needless, _, expert_delay = profile(name, "expert")
        named.append(bool(found) and found[0]["kind"] == cause)
        alarms.append(len(needless))
        gains.append(gain_of_first_fix(name, found))
        delays += [delay, expert_delay]
        kinds = [", ".join(each["kind"] for each in some) or "none" for some in (found[:1], needless)]
        show(f"{name}: the first fix's gain", gains[-1], "x", "", f"{kinds[0]} for {cause}; expert: {kinds[1]}")
    show("Mistaken schedules whose first finding names the cause", 100 * statistics.mean(named), "%", ">= 90")
    show("Findings on an expert schedule", statistics.mean(alarms), "", "<= 0.25", f"{sum(alarms)} in {len(alarms)}")
    show("First fixes that gain 10% or more", 100 * statistics.mean(gain >= 1.1 for gain in gains), "%", ">= 90")
    show("Time to findings / (twice the program's + 1 s), at worst", max(delays), "x", "<= 1")


def tune_one(name: str) -> tuple[float, float, bool]:
    """The pasted schedule's time over the expert's, the tuned one's over the best autoscheduler's, and the promise."""
    [tuned] = answer(HLIVE, "tune", "--json", "--", *program(name, "naive", "--runs", 1))["pipelines"]
    require(tuned["outputs_agree"], f"the outputs of {name} agree")
    ways = {"pasted": pasting(name, "naive", tuned["schedule"]["python"]), "expert": program(name, "expert")}
    times = times_in_turn(ways, rounds=5)
    pasted, expert = (statistics.median(times[way]) for way in ways)
    rivals = [(each["run_ns"], each["name"]) for each in tuned["autoschedulers"] if each["run_ns"]]
    require(bool(rivals), f"an autoscheduler can schedule {name}")
    rival_ns, rival = min(rivals)
    is_as_promised = min(times["pasted"]) / NOISE <= tuned["after_ns"] <= max(times["pasted"]) * NOISE
    figures = {"naive": tuned["before_ns"], "promised": tuned["after_ns"], "pasted": pasted, "expert": expert}
    detail = ", ".join(f"{what} {ns / 1e6:.3g}" for what, ns in {**figures, rival: rival_ns}.items())
    kept = sum(step["kept"] for step in tuned["steps"])
    detail += f" ms; {kept} steps of {len(tuned['steps'])} in {tuned['search_ns'] / 1e9:.0f} s"
    show(f"{name}: tuned / expert", pasted / expert, "x", "", detail)
    return pasted / expert, tuned["after_ns"] / rival_ns, is_as_promised


def tune() -> None:
    """`hlive tune` from each naive schedule of the corpus, with the usual budget."""
    to_expert, to_rival, promises = zip(*map(tune_one, PIPELINES))
    for figure, ratios, target in ("expert", to_expert, "<= 1.3"), ("best autoscheduler", to_rival, "<= 1"):
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        show(f"Tuned / {figure}, geometric mean", statistics.geometric_mean(ratios), "x", target, spread)
    show("Pasted schedules that give the time promised", 100 * statistics.mean(promises), "%", ">= 100")
