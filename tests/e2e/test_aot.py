"""Profiles of programs whose pipelines were compiled ahead of time: their runs, allocations and code."""

import json
import platform
import re
import shutil
from pathlib import Path

import hlive_format
import pytest
from harness import HLIVE, PROGRAMS, PYTHON, ROOT, SHIM, hlive, run
from live import read_line

pytestmark = [
    pytest.mark.xdist_group("aot"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="calls are intercepted on x86-64"),
]
SOURCES = ROOT / "tests" / "e2e" / "programs" / "ahead"
RUNTIME = PROGRAMS / "deploy" / "host_runtime.o"
OBJECTS = ["weigh.o", "serial.o", "lean.o", "mangled.o"]
NAME, BYTES, SYMBOLS, LINES, STMT, LISTING, MISSING = 1, 3, 4, 5, 6, 7, 8
ARGUMENTS = [-3, 60000, 0.5, 1, 5, -6, *range(7, 17)]
RESULT = f"{2 + 3 + sum(value * (i + 1) for i, value in enumerate(ARGUMENTS)):.1f}\n"
TASKS = 4  # Of a run of weigh, each with one allocation.


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aot")
    run(PYTHON, SOURCES / "generate.py", cwd=folder)
    include = (PROGRAMS / "deploy" / "halide_include.txt").read_text()
    for name, flags in {"main.o": [], "own.o": ["-DOWN_ALLOCATOR"], "only.o": ["-DONLY_LEAN"]}.items():
        run("cc", "-O2", "-fPIC", "-I", include, *flags, "-c", SOURCES / "main.c", "-o", folder / name)
    return folder


@pytest.fixture
def link(parts):
    for path in parts.iterdir():
        Path(path.name).symlink_to(path)

    def make(*flags, main="main.o", objects=OBJECTS):
        run("cc", main, *objects, RUNTIME, *flags, "-lm", "-o", "program")
        return "./program"

    return make


class Recorded:
    def __init__(self, *command, options=()):
        result = hlive("record", "--trace", "none", "-o", "x.hlive", *options, "--", *command)
        assert result.stdout == RESULT
        self.said = result.stderr
        events = hlive_format.read(Path("x.hlive").read_bytes())
        self.codes = {code[NAME]: code for code in hlive_format.codes(events).values()}
        self.callers = [probe["caller"] for probe in hlive_format.probes(events) if probe["probe"] == 16]
        self.profile = json.loads(hlive("profile", "--json", "x.hlive").stdout)
        self.runs = {row["name"]: row["runs"] for row in self.profile["pipelines"] if row["runs"]}

    def functions(self, pipeline):
        """The range of each, by its name."""
        lines = [line.split() for line in self.codes[pipeline][SYMBOLS].splitlines()]
        return {name: range(int(start, 16), int(start, 16) + int(size, 16)) for start, size, name in lines}


def sizes_in(path):
    lines = [line.split() for line in run("nm", "-S", "--defined-only", path).stdout.splitlines()]
    return {line[3]: int(line[1], 16) for line in lines if line[2] in "Tt" and not re.search("argv|metadata", line[3])}


ALL = {"weigh": 3, "serial": 1, "lean": 1, "mangled": 1}


@pytest.mark.parametrize(
    ("flags", "main", "runs"),
    [
        ([], "main.o", ALL),
        (["-no-pie"], "own.o", ALL),
        (["-Wl,--gc-sections"], "main.o", ALL | {"lean": 2}),
        (["-s"], "main.o", ALL),
        (["-s", "-Wl,--gc-sections"], "main.o", {"weighed": 3, "steps": 1, "cells": 1}),
    ],
    ids=["plain", "own allocator", "no metadata", "stripped", "neither"],
)
def test_runs_allocations_and_functions(link, flags, main, runs):
    seen = Recorded(link(*flags, main=main), 3)
    assert seen.runs == runs
    assert ("bounds queries count as runs" in hlive("info", "x.hlive").stdout) == (runs.get("lean") == 2)
    name = "weigh" if "weigh" in runs else "weighed"
    task, own = seen.functions(name).values()
    assert [len(task), len(own)] == sorted_by_kind(sizes_in("weigh.o"))
    assert len(seen.callers) == 3 * TASKS and all(caller in task for caller in seen.callers)
    assert "--listing" in seen.codes[name][MISSING] and ("stripped" in seen.codes[name][MISSING]) == ("-s" in flags)


def sorted_by_kind(sizes):
    return [sizes[name] for name in sorted(sizes, reverse=True)]  # The task's name is the longer.


def test_with_no_pipeline_to_be_found_the_file_stands_for_them(link):
    hlive("record", "--trace", "none", "-o", "x.hlive", "--", link("-s", "-Wl,--gc-sections", main="only.o"))
    (code,) = hlive_format.codes(hlive_format.read(Path("x.hlive").read_bytes())).values()
    assert code[NAME] == "program" and "no_asserts" in code[MISSING]
    found = [len(line.split()[1]) // 2 for line in code[BYTES].splitlines()]
    # Two functions with no padding between them may be taken as one.
    sizes = sizes_in("lean.o").values()
    assert (set(sizes) <= set(found) or sum(sizes) in found) and len(found) < 5


@pytest.mark.parametrize("flags", [[], ["-s"]], ids=["symbols", "stripped"])
def test_a_library_whose_runtime_is_in_another(link, flags):
    run("cc", "-shared", RUNTIME, "-o", "libruntime.so")
    run("cc", "-shared", *OBJECTS, *flags, "./libruntime.so", "-o", "libpipelines.so")
    run("cc", "own.o", "./libpipelines.so", "./libruntime.so", "-lm", "-o", "program")
    seen = Recorded("./program", 3)
    assert seen.runs == ALL
    assert len(seen.callers) == 3 * TASKS and len(seen.functions("weigh")) == 2


def test_given_files_find_their_pipelines_and_name_the_loops(link):
    Path("other.stmt").write_text(Path("serial.stmt").read_text().replace("serial", "other").replace("steps", "tiles"))
    shutil.copy("weigh.s", "any name")
    options = ["--stmt", "other.stmt", "--stmt", "weigh.stmt", "--listing", "any name", "--listing", "weigh.stmt"]
    seen = Recorded(link("-s", "-Wl,--gc-sections"), "0.2s", options=options)
    code = seen.codes["weighed"]
    assert code[STMT] == Path("weigh.stmt").read_text() and MISSING not in code and STMT not in seen.codes["steps"]
    assert set(seen.functions("weighed")) == set(sizes_in("weigh.o"))
    shares = {row["name"]: row["time_share"] for row in seen.profile["funcs"] if row["pipeline"] == "weighed"}
    assert shares["roots"] > 0 and shares["weighed"] > 0
    assert "other.stmt was not used: it is of a pipeline named other" in seen.said
    assert "weigh.stmt was not used: it is not the 'assembly' output" in seen.said and len(seen.said.splitlines()) == 2
    assert "cannot read gone.s" in hlive("profile", "--listing", "gone.s", "--", "./program", 1, status=1).stderr


def test_carried_texts_survive_the_linker_and_strip(link):
    macros = ['-DHLIVE_STMT="weigh.stmt"', '-DHLIVE_LISTING="weigh.s"']
    run("c++", *macros, "-c", ROOT / "shim" / "cmake" / "hlive-code.cpp", "-o", "texts.o")
    run("strip", link("texts.o", "-Wl,--gc-sections"))
    code = Recorded("./program", 1).codes["weighed"]
    assert code[STMT] == Path("weigh.stmt").read_text() and "roots.s0.x" in code[LISTING]


def test_dwarf_lines_lead_to_the_statement(link):
    lines = Path("weigh.stmt").read_text().splitlines()
    loop = next(n for n, line in enumerate(lines, 1) if line.lstrip().startswith("for (roots.s0.x"))
    heading = next(n for n, line in enumerate(lines, 1) if " func weigh (" in line)
    shutil.copy("weigh.stmt", "named.stmt")
    listing = re.sub(r"(?m)^weigh_par_for\w+:.*$", rf"\g<0>\n\t.loc 1 {loop + 1}", Path("weigh.s").read_text())
    listing = re.sub(r"(?m)^weigh:.*$", rf"\g<0>\n\t.loc 1 {heading}", listing)
    Path("lines.s").write_text(f'\t.file 1 "{Path.cwd()}/named.stmt"\n{listing}')
    run("cc", "-c", "lines.s")
    seen = Recorded(link(objects=["lines.o", *OBJECTS[1:]]), "0.2s")
    task, own = seen.functions("weigh").values()
    rows = [line.split() for line in seen.codes["weigh"][LINES].splitlines()]
    assert {int(at, 16): int(line) for at, line in rows if line != "0"} == {task.start: loop + 1, own.start: heading}
    assert seen.codes["weigh"][STMT].splitlines() == lines and LINES not in seen.codes["serial"]
    loops = [row for row in seen.profile["loops"] if row["pipeline"] == "weigh"]
    hottest = max(loops, key=lambda row: row["time_share"])
    assert hottest["name"].startswith("roots.s0.x") and hottest["stmt_line"] == loop
    Path("named.stmt").unlink()
    assert "named.stmt, which cannot be read" in Recorded("./program", 1).codes["weigh"][MISSING]


def test_a_traced_run_gets_the_statement_alone(link):
    Path("blur.stmt").write_text("module name=blur, target=host\nexternal_plus_metadata func blur (sums) {\n}\n")
    said = hlive("record", "--stmt", "blur.stmt", "-o", "x.hlive", "--", PROGRAMS / "deploy" / "aot", "blur").stderr
    codes = hlive_format.codes(hlive_format.read(Path("x.hlive").read_bytes()))
    assert list(codes.values()) == [{NAME: "blur", STMT: Path("blur.stmt").read_text()}] and not said


@pytest.mark.parametrize("preloaded", [True, False], ids=["idle shim", "injected"])
def test_attaching_while_its_threads_run(link, spawn, preloaded):
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if not preloaded and yama.exists() and int(yama.read_text()):
        pytest.skip("this system restricts ptrace")
    program = spawn(link("-Wl,--gc-sections"), 0, "endless", env={"LD_PRELOAD": SHIM} if preloaded else None)
    assert read_line(program.stdout).strip() == "begun"
    for _ in range(20):  # A loaded machine may give the program no turn in that time.
        done = run(HLIVE, "profile", "-p", program.pid, "--duration", "0.2", "--json", status=None)
        if done.stdout and json.loads(done.stdout)["pipelines"][0]["runs"]:
            break
    assert [row["name"] for row in json.loads(done.stdout)["pipelines"] if row["runs"]] == ["weigh"]
    assert program.communicate("", timeout=60)[0] == RESULT
