"""How long `--watch` takes from a save to its result."""

import json
import os
import shutil
import signal
import statistics
import time
from pathlib import Path

from measure import HLIVE, Word, in_turn, require, run, show, start

ROOT = Path(__file__).resolve().parents[2]
PYTHON = max(ROOT.glob("build-env/halide-*/bin/python"))
ROUNDS = 5


def time_saves(label: str, script: Path, *arguments: Word) -> None:
    """The program's own time is that of running it by hand, between the saves."""
    text = script.read_text()
    with start(
        HLIVE, "profile", "--watch", "--json", "--", PYTHON, script, *arguments, XDG_CACHE_HOME=Path.cwd()
    ) as watch:
        assert watch.stdout
        versions = watch.stdout

        def save() -> float:
            Path("draft").write_text(f"{text}# {time.time()}\n")
            began = time.perf_counter()
            os.replace("draft", script)
            version = json.loads(versions.readline())
            seconds = time.perf_counter() - began
            require(version["output"] == "same" and version["recording"], f"{label} agrees with itself")
            return seconds

        try:
            require(not json.loads(versions.readline())["error"], f"{label} runs")
            times = in_turn({"save": save, "own": lambda: run(PYTHON, "-B", script, *arguments).seconds}, ROUNDS)
        finally:
            watch.send_signal(signal.SIGINT)
    extras = [saved - own for saved, own in zip(times["save"], times["own"], strict=True)]
    detail = f"{min(extras):.2f} to {max(extras):.2f}; the program takes {statistics.median(times['own']):.2f} s"
    show(f"{label}: save to result, less the program's own time", statistics.median(extras), " s", "<= 0.5", detail)


def save_to_result() -> None:
    """From a save to the new version's time, verdict and recording, under `profile --watch`."""
    corpus = Path(shutil.copytree(ROOT / "tests/bench/corpus", "corpus"))
    time_saves("examples/blur.py", Path(shutil.copy(ROOT / "examples/blur.py", "small.py")), "tiled")
    for name in ("blur", "harris", "pyramid"):
        time_saves(name, corpus / f"{name}.py", "expert")
