"""Trying schedules in forks of a program (monitor/tune/trial/), through the commands of try_schedules.c."""

import ctypes
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, HALIDE_VERSION, PROGRAMS, PYTHON, ROOT, hlive, hlive_json, run, wait_until

DRIVER = BUILD / "test-trials"
SCRIPTS = ROOT / "tests" / "e2e" / "programs" / "trial"
HAS_LANDLOCK = ctypes.CDLL(None).syscall(444, None, 0, 1) > 0
ONE_PIPELINE = "import halide as hl; f, x = hl.Func('f'), hl.Var(); f[x] = x; f.realize([4])"

pytestmark = [pytest.mark.usefixtures("trial_cache"), pytest.mark.xdist_group("trials")]


class Trials:
    def __init__(self, spawn, *program):
        self.process = spawn(DRIVER, *program)
        self.pipelines = self.read()["pipelines"]

    def read(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return json.loads(line)

    def ask(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        return self.read()

    def start(self, name, *directives, kind="lines"):
        """A directive is as in hl_fix_lines, but with spaces for tabs."""
        index = [pipeline["name"] for pipeline in self.pipelines].index(name)
        if kind == "auto":
            return self.ask("start", index, kind, *directives)["trial"]
        Path("lines").write_text("".join(directive.replace(" ", "\t") + "\n" for directive in directives))
        return self.ask("start", index, kind, "lines")["trial"]

    def check(self, *arguments, **options):
        return self.ask("check", self.start(*arguments, **options))

    def statement(self, trial):
        """Less the numbers in names, which differ from one lowering to the next."""
        text = hlive("dump", self.ask("record", trial)["path"], "--code", "stmt").stdout
        return sorted(re.sub(r"(?<=[A-Za-z$_])\d+", "", text).splitlines())


def forks():
    """The living servers and workers of this test."""
    mark, found = f"XDG_RUNTIME_DIR={os.environ['XDG_RUNTIME_DIR']}\0".encode(), []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text() == "hlive-trial\n" and mark in (process / "environ").read_bytes():
                found.append(process.name)
        except OSError:
            continue
    return found


def test_schedules_are_compiled_compared_timed_and_sampled(spawn):
    trials = Trials(spawn, PYTHON, SCRIPTS / "pipelines.py")
    calls = {pipeline["name"]: pipeline["calls"] for pipeline in trials.pipelines if not pipeline["refusal"]}
    assert calls == {"both": 3, "total": 1, "grows": 1, "again": 3}

    own = trials.start("both")
    # The split is wider than the first call's outputs, so it needs the larger call.
    tiled = trials.start(
        "both",
        "both 0 split - vy vyo vyi n16 tAuto",
        "both 0 split - vx vxo vxi n8",
        "both 0 reorder - vxi vyi vxo vyo",
        "both 0 vectorize - vxi",
        "both 0 parallel - vyo",
        "rows 0 compute_at - fboth vxo",
        "rows 0 store_in - mStack",
        "rows 1 unroll - rr$x",
        "root 0 in root_in_rows frows",
        "root_in_rows 0 compute_at - fboth vyo",
        "root_in_rows 0 align_storage - vx n8",
    )
    assert trials.ask("check", own)["is_exact"]
    outcome = trials.ask("check", tiled)
    assert outcome["state"] == "checked" and outcome["compile_ns"] > 0 and outcome["run_ns"] > 0
    race = trials.ask("race", tiled, own)
    assert race["ok"] and race["rounds"] >= 1 and 0 < race["low"] < race["speedup"] < race["high"]
    assert race["trial_ns"] > 0 and race["incumbent_ns"] > 0

    profile = hlive_json("profile", recording := trials.ask("record", tiled)["path"])
    assert [(one["name"], one["runs"] > 0, one["tasks"] > 0) for one in profile["pipelines"]] == [("both", True, True)]
    assert "produce root_in_rows" in hlive("dump", recording, "--code", "stmt").stdout
    assert "both.s0.x.xo" in hlive("dump", recording, "--code", "assembly").stdout

    for directive, state, words in [
        ("both 0 vectorize - vz", "rejected", "z"),
        ("root 0 compute_at - frows rr$y", "rejected", "root"),
        ("nobody 0 compute_root -", "rejected", "no Func 'nobody'"),
        ("rows 2 unroll - vx", "rejected", "rows has no stage 2"),
        ("rows 0 split - vx n4", "rejected", "split has a missing or wrong argument"),
        ("both 0 split - vx vxo vxi n100 tRoundUp", "run error", "beyond the"),
        ("root 0 bound - vx n0 n2", "run error", "do not cover"),
    ]:
        outcome = trials.check("both", directive)
        assert outcome["state"] == state and words in outcome["failure"] and "\n" not in outcome["failure"]

    assert trials.check("total")["state"] == "checked"
    outcome = trials.check("total", "total 1 rfactor total_intm revery$y vy", "total_intm 0 compute_root -")
    assert outcome["state"] == "checked" and not outcome["is_exact"] and 0 < outcome["error"] < outcome["tolerance"]

    assert trials.check("grows")["state"] == "checked"
    assert trials.check("grows", "grows 1 parallel - vx")["is_exact"]

    trials.process.stdin.close()
    assert trials.process.wait() == 0
    wait_until(lambda: not forks(), "the forks to end")


def test_an_autoschedulers_schedule_comes_back_as_directives_that_give_the_same_code(spawn):
    trials = Trials(spawn, PYTHON, SCRIPTS / "pipelines.py")
    assert trials.pipelines[0]["autoschedulers"] == ["Adams2019", "Li2018", "Mullapudi2016"]
    asked = [("both", "Mullapudi2016", False), ("total", "Adams2019", True), ("total", "Li2018", True)]
    started = [trials.start(name, autoscheduler, kind="auto") for name, autoscheduler, _ in asked]
    assert [trials.check(name)["state"] for name in ("both", "total")] == ["checked"] * 2
    for trial, (name, autoscheduler, clears) in zip(started, asked):
        outcome = trials.ask("check", trial)
        assert (outcome["state"], outcome["clears"]) == ("checked", clears), outcome["failure"]
        for method in ("rfactor", "vectorize", "parallel"):
            assert (f"\t{method}\t" in outcome["lines"]) == (f".{method}(" in outcome["source"])
        assert ("\trfactor\t" in outcome["lines"]) == (autoscheduler == "Li2018")
        if autoscheduler == "Mullapudi2016":
            pasted = trials.start(name, *outcome["lines"].splitlines())
            assert trials.ask("check", pasted)["state"] == "checked"
            assert trials.statement(pasted) == trials.statement(trial)
    assert "no autoscheduler 'Nobody2030'" in trials.check("both", "Nobody2030", kind="auto")["failure"]


@pytest.mark.skipif(not HAS_LANDLOCK, reason="a pipeline with effects is tried only where the kernel has Landlock")
def test_a_trial_may_crash_hang_or_go_wrong_and_the_program_is_untouched(spawn):
    trials = Trials(spawn, PYTHON, SCRIPTS / "moody.py", PROGRAMS / "libmoody_stage.so")

    def by_rows(count, *more):
        return trials.start("out", f"out 0 split - vy vyo vyi n{count}", "moody 0 compute_at - fout vyo", *more)

    own = trials.start("out")
    crashes, hangs, miscounts, exits, hangs_to_the_end = (by_rows(count) for count in (1, 2, 4, 8, 2))
    needs_threads = by_rows(16, "out 0 parallel - vyo")
    assert trials.ask("check", own)["state"] == "checked"
    assert trials.ask("check", needs_threads)["state"] == "checked"
    for trial, incumbent, state, words in [
        (crashes, [], "crashed", "it crashed with SIGSEGV"),
        (hangs, [own], "timed out", "it was stopped after running for"),
        (miscounts, [], "disagrees", "its output differs: element 0 is 4, and not 2"),
        (exits, [], "crashed", "its process has ended"),
    ]:
        outcome = trials.ask("check", trial, *incumbent)
        assert outcome["state"] == state and words in outcome["failure"]
        assert not trials.ask("race", trial, own)["ok"]
    assert trials.ask("race", needs_threads, own)["ok"]

    print("check", hangs_to_the_end, file=trials.process.stdin, flush=True)
    assert forks()
    trials.process.kill()
    wait_until(lambda: not forks(), "the forks to end with the command")
    said = trials.process.stderr.read()
    assert said.count("called") == 1 and f"sum {64 * 65 * 64}\n" in said and "exited with status 3" in said
    assert [Path(name).read_bytes() for name in ("by-name", "by-descriptor", "by-mapping")] == [b"x", b"x", b"\1\0\0\0"]


def test_what_is_missing_is_named():
    assert "ran no JIT pipeline" in run(DRIVER, "true", status=1).stderr
    said = run(DRIVER, PYTHON, "-c", ONE_PIPELINE, env={"CXX": "no-such-compiler"}, status=1).stderr
    assert "f cannot be tuned: tune needs a C++ compiler (on Debian: apt install g++)" in said


@pytest.mark.plain_only
@pytest.mark.skipif(HALIDE_VERSION != 14, reason="moves Debian's libHalide away from its headers")
def test_a_halide_with_no_headers_is_told_from_one_with(tmp_path):
    (tmp_path / "lib").mkdir()
    shutil.copy(next(Path("/usr/lib").glob("*/libHalide14.so.0")), tmp_path / "lib")
    said = run(DRIVER, PYTHON, "-c", ONE_PIPELINE, env={"LD_LIBRARY_PATH": tmp_path / "lib"}, status=1).stderr
    assert "has no headers beside it: apt install libhalide14-0-dev" in said


def test_a_signal_ends_the_program_and_then_the_command(spawn):
    process = spawn(DRIVER, "sh", "-c", "echo up; exec sleep 100")
    assert process.stderr.readline() == "up\n"
    process.terminate()
    assert "interrupted before the first trial" in process.stderr.read() and process.wait() == 1
    assert not list(Path(os.environ["XDG_RUNTIME_DIR"], "hlive").iterdir())
