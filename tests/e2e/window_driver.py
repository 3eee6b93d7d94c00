"""Drives the real window under an Xvfb of its own, by real key presses and clicks, and reads what it drew.

    from window_driver import open_window, x_server  # noqa: F401 (fixtures)

    def test_something(open_window, trace):
        window = open_window("replay", trace("halide22/diamond"), "--speed", "max")
        window.wait_for("state Ended")
        window.click("Inspector")

An item is a text that was drawn, or a place named with hl_ui_name, such as "func blur_x". Items are looked for by their
whole text, or by a compiled pattern. Each action returns once the window has drawn its result.
"""

import ctypes
import json
import os
import re
import signal
import subprocess
from dataclasses import dataclass
from itertools import combinations

import pytest
from harness import BUILD, HLIVE, TIMEOUT, run, wait_until
from PIL import Image


@dataclass(frozen=True)
class Item:
    text: str
    box: tuple  # Left, top, right and bottom, in pixels.
    colour: int
    layer: int
    drawn: bool  # A text, not a named place.

    def at(self, across=0.5, down=0.5):
        left, top, right, bottom = self.box
        return int(left + (right - left) * across), int(top + (bottom - top) * down)

    @property
    def width(self):
        return self.box[2] - self.box[0]

    @property
    def height(self):
        return self.box[3] - self.box[1]

    def holds(self, other):
        x, y = other.at()
        return self.box[0] <= x < self.box[2] and self.box[1] <= y < self.box[3]


class Window:
    def __init__(self, process, display, frame_path):
        self.process, self.display, self.frame_path = process, display, frame_path
        wait_until(lambda: self.frame, "the first frame")

    @property
    def frame(self):
        """The latest frame: its number, size, items, the cursor's position, and whether the window is resting."""
        assert self.process.poll() is None, f"hlive exited with {self.process.returncode}: {self.process.stderr.read()}"
        return json.loads(self.frame_path.read_text()) if self.frame_path.exists() else None

    def items(self, wanted=re.compile(".*"), within=None):
        items = [
            Item(raw.get("text", raw.get("name")), tuple(raw["box"]), raw["colour"], raw["layer"], "text" in raw)
            for raw in self.frame["items"]
        ]
        matches = wanted.fullmatch if isinstance(wanted, re.Pattern) else wanted.__eq__
        return [item for item in items if matches(item.text) and (within is None or within.holds(item))]

    def texts(self, within=None):
        return [item.text for item in self.items(within=within) if item.drawn]

    def wait(self, condition, what):
        try:
            return wait_until(condition, what)
        except AssertionError as failure:
            raise AssertionError(f"{failure}; on show: {[item.text for item in self.items()]}") from None

    def wait_for(self, wanted, within=None):
        """The topmost item that matches, once there is one."""
        return self.wait(lambda: self.items(wanted, within), repr(wanted))[-1]

    def wait_gone(self, wanted):
        self.wait(lambda: not self.items(wanted), f"{wanted!r} to go")

    def wait_position(self, position):
        self.wait(lambda: self.frame["position"] == position, f"position {position}")

    def rest(self):
        """Waits until nothing moves or fades."""
        self.wait(lambda: self.frame["resting"], "the window to rest")

    def xdotool(self, *words):
        return run("xdotool", *words, env={"DISPLAY": self.display}).stdout

    def _act(self, actions, *words):
        wanted = self.frame["actions"] + actions
        self.xdotool(*words)
        seen = self.wait(lambda: (frame := self.frame)["actions"] >= wanted and frame, f"xdotool {words}")
        self.wait(lambda: (frame := self.frame)["resting"] or frame["number"] > seen["number"], "the next frame")

    def key(self, *keys):
        """Presses keys in turn, by X's names: "space", "shift+Right", "ctrl+s"."""
        self._act(len(keys), "key", "--delay", 0, *keys)

    def type(self, text):
        """A newline is the Return key."""
        self._act(len(text), "type", "--delay", 2, "--", text.replace("\n", "\r"))

    def move(self, target):
        """Moves the pointer to a point, an item, or the item with that text."""
        if not isinstance(target, tuple):
            target = (target if isinstance(target, Item) else self.wait_for(target)).at()
        self.xdotool("mousemove", *target)
        self.wait(lambda: tuple(self.frame["pointer"]) == target, f"the pointer to reach {target}")

    def click(self, target, button=1, times=1):
        self.move(target)
        self._act(2 * times, "click", "--repeat", times, "--delay", 1, button)

    def choose(self, menu, entry):
        self.click(menu)
        self.click(entry)

    def drag(self, start, end):
        self.move(start)
        self._act(1, "mousedown", 1)
        self.move(end)
        self._act(1, "mouseup", 1)

    def wheel(self, target, notches):
        """Turns the wheel away from the user, or towards them if `notches` is negative."""
        self.move(target)
        self.xdotool("click", "--repeat", abs(notches), "--delay", 1, 4 if notches > 0 else 5)
        self._act(2, "click", 2)  # The middle button does nothing, and shows that the turns have arrived.

    def tooltip(self, target):
        """The texts of the tooltip there."""
        self.move(target)
        card = self.wait_for("tooltip")
        return [item.text for item in self.items() if item.drawn and item.layer == card.layer]

    def _id(self):
        return int(self.xdotool("search", "--onlyvisible", "--pid", self.process.pid).split()[0])

    def drop(self, path):
        """Drops a file by X's drag-and-drop messages, with the data put in advance where SDL will ask for it."""
        xlib, long = ctypes.CDLL("libX11.so.6"), ctypes.c_long
        xlib.XOpenDisplay.restype = xlib.XInternAtom.restype = long
        display, window = long(xlib.XOpenDisplay(self.display.encode())), self._id()
        names = (b"XdndEnter", b"XdndDrop", b"text/uri-list", b"PRIMARY")
        enter, drop, kind, place = (xlib.XInternAtom(display, name, 0) for name in names)
        data = f"{path.as_uri()}\r\n".encode()
        xlib.XChangeProperty(display, long(window), long(place), long(kind), 8, 0, data, len(data))
        for message in (enter, drop):
            client_message = (long * 24)(33, 0, 0, 0, window, message, 32, window, 5 << 24, kind * (message == enter))
            xlib.XSendEvent(display, long(window), 0, long(0), client_message)
        xlib.XCloseDisplay(display)

    def resize(self, width, height):
        self.xdotool("windowsize", self._id(), width, height)
        self.wait(lambda: self.frame["size"] == [width, height], "the new size")

    def screenshot(self):
        """The screen as the X server has it."""
        dump = run("xwd", "-root", "-silent", "-display", self.display, text=False).stdout
        header = [int.from_bytes(dump[at : at + 4], "big") for at in range(0, 100, 4)]
        width, height, line = header[4], header[5], header[12]
        return Image.frombytes("RGB", (width, height), dump[-line * height :], "raw", "BGRX", line)

    def overlaps(self):
        """The pairs of texts that are drawn over each other. A line's box has a few blank rows above and below."""
        texts = [item for item in self.items() if item.drawn and item.text.strip()]
        return [
            (a.text, b.text)
            for a, b in combinations(texts, 2)
            if a.layer == b.layer
            and min(a.box[2], b.box[2]) - max(a.box[0], b.box[0]) > 1
            and min(a.box[3], b.box[3]) - max(a.box[1], b.box[1]) > max(a.height, b.height) / 5
        ]

    def close(self):
        """Closes the window as a user would, and returns hlive's exit status, stdout and stderr."""
        self.xdotool("key", "ctrl+q")
        out, err = self.process.communicate(timeout=TIMEOUT)
        return self.process.returncode, out, err


@pytest.fixture
def x_server():
    """x_server(width, height) starts a screen of that size, and gives its DISPLAY."""
    servers = []

    def start(width, height):
        reader, writer = os.pipe()
        command = ["Xvfb", "-displayfd", str(writer), "-screen", "0", f"{width}x{height}x24", "-nolisten", "tcp"]
        command += ["-noreset", "-extension", "GLX"]
        servers.append(subprocess.Popen(command, pass_fds=[writer], stderr=subprocess.DEVNULL))
        os.close(writer)
        with os.fdopen(reader) as pipe:
            number = pipe.readline().strip()
        assert number, "Xvfb did not start"
        return f":{number}"

    yield start
    for server in servers:
        server.send_signal(signal.SIGTERM)
        server.wait()


@pytest.fixture
def open_window(x_server, spawn, tmp_path):
    """open_window(ARGUMENTS..., size=(w, h), env={...}) runs hlive in a window that fills a new screen."""
    if not (BUILD / "hlive-window.so").exists():
        pytest.skip("this build has no window")
    windows = []

    def start(*arguments, size=(1280, 720), env=None):
        display, frame = x_server(*size), tmp_path / f"frame-{len(windows)}.json"
        run("xdotool", "mousemove", size[0] - 1, size[1] - 1, env={"DISPLAY": display})
        settings = {"DISPLAY": display, "HLIVE_TEST_FRAME": frame, "HLIVE_TEST_SIZE": "{}x{}".format(*size)}
        settings |= {"SDL_VIDEODRIVER": None, "XMODIFIERS": None, **(env or {})}
        windows.append(Window(spawn(HLIVE, *arguments, env=settings), display, frame))
        return windows[-1]

    yield start
    # An orderly end, so that a crash or a leak on the way out fails the test.
    for window in windows:
        if window.process.poll() is None:
            window.process.send_signal(signal.SIGTERM)
            _, err = window.process.communicate(timeout=TIMEOUT)
            assert window.process.returncode in (0, 128 + signal.SIGTERM), err
