"""The window under Weston."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, HLIVE, TIMEOUT, run, wait_until
from window_driver import Window, x_server  # noqa: F401 (fixture)

# Mesa, through which SDL draws on Wayland, leaks.
pytestmark = [
    pytest.mark.plain_only,
    pytest.mark.skipif(not (BUILD / "hlive-window.so").exists(), reason="this build has no window"),
]
WAYLAND = {"WAYLAND_DISPLAY": "weston", "SDL_VIDEODRIVER": None}


@pytest.fixture
def weston():
    """weston(BACKEND, OPTIONS...) starts a compositor of 1280x720 points."""
    started = []

    def start(backend, *options, display=""):
        command = ["weston", f"--backend={backend}-backend.so", "--socket=weston", "--no-config", "--idle-time=0"]
        command += ["--use-pixman", "--width=1280", "--height=720", "--log=weston.log", *options]
        started.append(subprocess.Popen(command, env={**os.environ, "DISPLAY": display}))
        wait_until(Path(os.environ["XDG_RUNTIME_DIR"], "weston").exists, "Weston's socket")

    yield start
    for process in started:
        process.terminate()
        process.wait()


def test_the_window_fits_the_screen_and_takes_the_pointer_and_keys(x_server, weston, spawn, trace, tmp_path):
    """Weston is shown on an X screen here, since only so does it have a keyboard and a mouse."""
    display = x_server(2600, 1440)
    weston("x11", "--scale=2", display=display)
    frame = tmp_path / "frame.json"
    command = [HLIVE, "replay", trace("halide22/diamond"), "--speed", "max"]
    window = Window(spawn(*command, env={**WAYLAND, "HLIVE_TEST_FRAME": frame}), display, frame)
    window.wait_for("state Ended")
    window.wait(lambda: window.frame["size"][0] == 2560, "two pixels a point")
    assert 1200 < window.frame["size"][1] <= 1440 - 64, "Weston's panel takes 64 pixels"
    assert window.overlaps() == []

    # Weston moves its pointer by differences, from where it saw the real one enter, and may miss that as it starts.
    window.xdotool("mousemove", 2590, 700)

    # Weston puts the window at any height, which shows in where the window sees the pointer.
    def pointer_is_inside():
        window.xdotool("mousemove", 1001, 701, "mousemove", 1000, 700)
        return window.frame["pointer"][0] == 1000

    window.wait(pointer_is_inside, "the pointer to enter")
    top = 700 - window.frame["pointer"][1]
    tab = window.wait_for("Inspector")
    on_screen = (tab.box[0], tab.box[1] + top, tab.box[2], tab.box[3] + top)
    colour = tuple((tab.colour & 0xFFFFFF).to_bytes(3, "big"))
    window.wait(lambda: colour in window.screenshot().crop(on_screen).getdata(), "the text to reach the screen")
    window.xdotool("mousemove", tab.at()[0], tab.at()[1] + top, "click", 1)
    window.wait_for("panel Inspector")
    assert window.close()[0] == 0


def test_a_compositor_with_no_keyboard_or_mouse_is_no_crash(weston, spawn, trace, tmp_path):
    weston("headless")
    frame = tmp_path / "frame.json"
    process = spawn(HLIVE, "replay", trace("halide22/diamond"), env={**WAYLAND, "HLIVE_TEST_FRAME": frame})
    sdl = tuple(map(int, run("pkg-config", "--modversion", "sdl2").stdout.split(".")))
    if sdl >= (2, 30):
        assert Window(process, None, frame).wait_for("Inspector")
    else:
        assert "no keyboard or mouse" in process.communicate(timeout=TIMEOUT)[1] and process.returncode == 1
