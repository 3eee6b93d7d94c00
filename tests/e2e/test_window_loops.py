"""The graph, the loop nest and the assembly of a real JIT pipeline that is not traced."""

import re

from harness import PYTHON, ROOT, hlive
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

COSTS = ROOT / "tests" / "e2e" / "programs" / "jit" / "costs.py"


def test_a_running_program_shows_its_hot_func_loop_and_instruction(open_window, with_code):
    window = open_window("run", "--trace", "none", "--", PYTHON, COSTS, "forever", size=(1366, 768))
    window.wait_for(re.compile(r"share wave ([5-9]\d|100)%"))
    window.wait_for(re.compile(r"overview wave ([5-9]\d|100)%"))
    window.wait_for(re.compile(r".*(at stake in|hottest loop,) wave\..*"), within=window.wait_for("answer Try first"))
    window.key("space")
    assert window.items("edge wave -> total") or window.items("active edge wave -> total")
    assert not window.overlaps()

    window.click("card wave")
    window.click(re.compile(r"picked loop wave\.s1\..*"))
    assembly = window.wait_for(re.compile(r"assembly wave\.s1\..*"))
    assert assembly.holds(window.wait_for("hottest instruction")) and not window.overlaps()
    window.click("← Graph")
    window.wait_for("picked wave")

    window.click("Statement")
    window.wait_for(re.compile(r"allocate wave\[float64.*"))
    window.click("Funcs")
    window.wait_for("128 KiB", within=window.wait_for("panel Funcs"))


def test_a_picture_of_a_profile_takes_a_sampled_func(with_code, tmp_path):
    recording, picture = tmp_path / "costs.hlive", tmp_path / "costs.png"
    hlive("profile", "-o", recording, "--", PYTHON, COSTS, "once")
    pictures = set()
    for func in ("wave", "total"):
        hlive("render", "-t", recording, "--view", "canvas", "--func", func, picture)
        pictures.add(picture.read_bytes())
    assert len(pictures) == 2
    assert "has: wave, total" in hlive("render", "-t", recording, "--func", "none", picture, status=1).stderr
