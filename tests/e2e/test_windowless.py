"""The build without SDL, for servers and boards."""

import shutil
from pathlib import Path

from harness import BUILD, ROOT, run
from live import STEPPER, packets


def test_the_build_does_not_look_for_sdl():
    run("cmake", "-S", ROOT, "-B", "plain", "-G", "Ninja", "-DHLIVE_WINDOW=OFF", "-DHLIVE_EXAMPLES=OFF")
    settings = [line for line in Path("plain/CMakeCache.txt").read_text().splitlines() if not line.startswith("//")]
    rules = Path("plain/build.ninja").read_text()
    assert "hlive-relay" in rules
    for text in ("\n".join(settings), rules):
        assert not [word for word in ("SDL2", "DejaVu", "hlive-window") if word in text]


def test_it_records_and_prints_and_says_why_it_cannot_draw():
    """That build has the same parts as this one, less the window's module."""
    for part in ("hlive", "hlive-relay", "libhlive.so"):
        shutil.copy(BUILD / part, part)
        assert "SDL" not in run("ldd", part).stdout
    shutil.copy(BUILD / "hlive-page.css", ".")
    run("./hlive", "record", "-o", "x.hlive", STEPPER, "run 10")
    assert f'"packets": {packets(10)}' in run("./hlive", "info", "-t", "x.hlive", "--json").stdout
    run("./hlive", "report", "x.hlive", "-o", "x.html")
    assert "data:image/png" in Path("x.html").read_text()
    for command in (["run", STEPPER, "run 1"], ["attach", STEPPER], ["replay", "x.hlive"], ["render", "-t", "x.hlive", "x.png"]):
        result = run("./hlive", *command, status=1)
        assert "HLIVE_WINDOW" in result.stderr and "'hlive render'" not in result.stderr and not result.stdout
