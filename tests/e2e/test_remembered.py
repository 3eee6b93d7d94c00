"""What the window remembers of a pipeline from one session to the next."""

import json
import re
from pathlib import Path

import pytest
from harness import hlive, wait_until
from synthetic import Trace
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

FOLDER = Path(".state/hlive/pipelines")


def chain(path, *funcs):
    """A pipeline called out, in which each Func feeds the next and stores NaN."""
    made = Trace()
    with made.run("out"):
        for name in funcs:
            made.add("tag", name, tag="func_type_and_dim: 1 2 32 1 2 0 8 0 6")
        for before, name in zip(funcs, funcs[1:]):
            made.load(before, (0, 0), letter="f")
            made.store(name, (0, 0), float("nan"), letter="f")
    return made.save(path)


@pytest.fixture
def show(open_window):
    def ended(path):
        window = open_window("replay", path, "--speed", "max")
        window.wait_for("state Ended")
        window.wait_for("func out")
        window.rest()
        return window

    return ended


def is_below(window, lower, upper):
    return window.wait_for(f"func {lower}").box[1] > window.wait_for(f"func {upper}").box[3]


def test_a_pipeline_opens_as_it_was_left_until_it_is_forgotten(show):
    first = chain("first.hltrace", "input", "wide", "out")
    hlive("render", first, "before.png")
    window = show(first)
    assert not is_below(window, "wide", "out")
    wide = window.wait_for("func wide")
    window.drag(wide.at(0.5, 0.02), wide.at(1.5, 1.4))
    window.click("func wide", button=3)
    window.click("setting Alias")
    window.type('say "%s"\n')
    window.click("Breaks")
    window.click("Add")
    window.key("t")
    [file] = wait_until(lambda: list(FOLDER.glob("*.json")), "the settings to be written while the window is open")
    assert window.close()[0] == 0
    hlive("render", first, "after.png")
    assert Path("before.png").read_bytes() == Path("after.png").read_bytes()

    namesake = show(chain("namesake.hltrace", "input", "a", "b", "out"))
    assert namesake.items("timeline") and not namesake.items(re.compile("Remembered.*"))
    assert namesake.close()[0] == 0

    # Rescheduled, and built a second time in its process. It plays to its end, past the NaN.
    window = show(chain("second.hltrace", "input", "staged", "wide$1", "out"))
    window.wait_for(re.compile("Remembered for out: the layout, 1 alias, 1 breakpoint .*"))
    window.wait_for('say "%s"', within=window.wait_for("canvas"))
    assert is_below(window, "wide$1", "out") and not window.items("timeline")
    pictures = window.items(re.compile("func .*"))
    assert len(pictures) == 4 and all(one is other or not one.holds(other) for one in pictures for other in pictures)
    window.click("Breaks")
    window.click("Off")
    window.key("space")
    window.wait_for("NaN stored to wide$1(0, 0)")

    window.key("ctrl+Delete")
    window.wait_for("timeline")
    assert not window.items('say "%s"') and not window.items("nan") and not file.exists()


def test_a_damaged_file_is_named_and_kept(show):
    path = chain("made.hltrace", "input", "out")
    window = show(path)
    window.key("s")
    window.close()
    [file] = FOLDER.iterdir()
    damaged = json.dumps({**json.loads(file.read_text()), "funcs": [{"name": "input", "at": [0, 0], "across": 7}]})
    file.write_text(damaged)
    window = show(path)
    window.wait_for(re.compile("What was remembered for this pipeline cannot be read.*"))
    window.key("t")
    status, _, err = window.close()
    assert status == 0 and '"across" is not a number in its range' in err and f"{file}.damaged" in err
    assert Path(f"{file}.damaged").read_text() == damaged and json.loads(file.read_text())["timeline_hidden"]
