"""`hlive demo` with no display."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, HLIVE, PIP_PYTHON, PYTHON, SHIM, hlive, hlive_json, run, stats
from PIL import Image
from window_driver import Window, x_server  # noqa: F401 (fixture)

PIP_ENVIRONMENT = Path(PIP_PYTHON).parents[1]
SCHEDULES = ["parallel", "inline", "root", "sliding", "tiled", "root-parallel", "auto", "pyramid"]


def copy_without_the_compiled_demo(folder):
    """hlive as its wheel has it. Gives the command."""
    folder.mkdir(parents=True)
    for part in (HLIVE, SHIM, BUILD / "hlive-relay", BUILD / "hlive-demo.py"):
        shutil.copy(part, folder)
    return folder / "hlive"


def program_of_the_demo(command=HLIVE, **variables):
    run(command, "demo", "root", "--size", "32x32", "-o", "demo.hlive", env={"VIRTUAL_ENV": None, **variables})
    assert stats("demo.hlive")["blur_y"]["stores"] == 32 * 32 * 3
    return next(note["text"] for note in hlive_json("info", "-t", "demo.hlive")["notes"] if note["key"] == "command")


def test_with_no_display_it_writes_a_picture_and_a_recording():
    assert "display" in hlive("demo").stderr
    assert len(Image.open("hlive-demo.png").convert("RGB").getcolors(1 << 24)) > 1000
    info = hlive_json("info", "-t", "hlive-demo.hlive")
    assert info["complete"] and info["lost"] == 0 and info["runs"] == 1


def test_the_schedules_differ_and_compute_the_same_picture():
    names = [line.split()[0] for line in hlive("demo", "--list").stdout.splitlines()]
    assert names == SCHEDULES
    figures = set()
    for name in ["inline", "root", "sliding", "tiled", "parallel", "auto"]:
        hlive("demo", name, "--size", "64x64", "-o", f"{name}.hlive")
        totals = hlive_json("diff", "inline.hlive", f"{name}.hlive")["totals"]["b"]
        figures.add((totals["stores"], totals["bytes_in_use"], totals["tasks"]))
    assert len(figures) == 6


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_the_python_and_the_compiled_demo_store_the_same_values_in_the_same_order(schedule):
    def events(*program):
        hlive("record", "-o", "x.hlive", "--trace", "stores", *program, schedule, "64x48", env={"HL_NUM_THREADS": 1})
        return [line.split(" thread_id")[0] for line in hlive("dump", "-t", "x.hlive").stdout.splitlines()]

    compiled = events(BUILD / "hlive-demo")
    assert len(compiled) > 64 * 48 * 3 / 16 and events(PYTHON, BUILD / "hlive-demo.py") == compiled


def test_it_takes_the_halide_of_the_active_python_environment():
    Path("importlib.py").write_text("raise SystemExit('The current folder is not to be searched.')")
    assert program_of_the_demo(VIRTUAL_ENV=PIP_ENVIRONMENT).startswith(str(PIP_ENVIRONMENT.resolve()))
    assert program_of_the_demo(PATH=f"{PIP_ENVIRONMENT}/bin:{os.defpath}").startswith(str(PIP_ENVIRONMENT))
    assert program_of_the_demo(PATH="/nowhere").startswith(f"{BUILD}/hlive-demo root")


def test_it_takes_the_halide_beside_it_in_an_environment_that_is_not_activated(tmp_path):
    run(PIP_PYTHON, "-m", "venv", "--without-pip", "an env")
    (packages,) = tmp_path.glob("an env/lib/python*/site-packages")
    command = copy_without_the_compiled_demo(packages / "hlive")
    assert "pip install halide" in run(command, "demo", env={"PATH": "/nowhere", "VIRTUAL_ENV": None}, status=1).stderr
    assert "pyramid" in run(command, "demo", "--list", env={"PATH": "/nowhere", "VIRTUAL_ENV": None}).stdout
    (packages / "halide.pth").write_text(str(next(PIP_ENVIRONMENT.glob("lib/python*/site-packages"))))
    assert "an env/bin/python3" in program_of_the_demo(command, PATH="/nowhere")


def test_with_no_halide_the_start_screen_stays_and_says_what_to_install(x_server, spawn, tmp_path):
    command = copy_without_the_compiled_demo(tmp_path / "hlive")
    for part in (BUILD / "hlive-window.so", *BUILD.glob("*.ttf")):
        shutil.copy(part, command.parent)
    display, frame = x_server(1280, 720), tmp_path / "frame.json"
    process = spawn(command, env={"DISPLAY": display, "HLIVE_TEST_FRAME": frame, "PATH": "/nowhere"})
    window = Window(process, display, frame)
    window.click("tiled")
    window.wait_for(re.compile(".*pip install halide"))
    assert window.close()[0] == 0


def test_time_and_report_with_a_halide_from_pip():
    active = {"VIRTUAL_ENV": PIP_ENVIRONMENT}
    number, unit = hlive("demo", "--time", env=active).stdout.split()
    assert float(number) > 0 and unit == "ms"
    assert "measured" in hlive("demo", "root", "--size", "256x256", "--report", env=active).stdout.lower()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="with one processor, serial is no fault")
def test_few_rows_of_tiles_become_tasks_as_they_are(with_code):
    size = f"192x{2 * 32 * len(os.sched_getaffinity(0))}"
    hlive("demo", "tiled", "--size", size, "-o", "tiled.hlive", env={"VIRTUAL_ENV": PIP_ENVIRONMENT})
    fixes = {finding["kind"]: finding["fix"] for finding in hlive_json("report", "tiled.hlive")["findings"]}
    assert fixes["serial"] == "blur_y.parallel(y)"


def test_bad_usage():
    assert "sliding" in hlive("demo", "diagonal", status=2).stderr
    assert "WIDTHxHEIGHT" in hlive("demo", "--size", "big", status=2).stderr
