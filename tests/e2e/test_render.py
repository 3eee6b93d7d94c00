"""hlive render: the monitor's pictures with no display."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import FIXTURES, fixture_path, hlive, hlive_json, run
from PIL import Image, ImageSequence
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
SMALL = ("--view", "canvas", "--size", "480x240")
STORE_ORANGE = (255, 154, 46)


def render(*arguments):
    hlive("render", *arguments, "out.png")
    return np.asarray(Image.open("out.png").convert("RGB")).astype(int)


def retag(path, old, new):
    """Changes a tag in place, padded with spaces so that its packet keeps its size."""
    data = path.read_bytes()
    assert data.count(old) == 1 and len(new) <= len(old)
    path.write_bytes(data.replace(old, new.ljust(len(old))))


def values(path, func):
    """A Func's last values, rows first, from the least coordinates that `stats` gives."""
    hlive("snapshot", "-t", path, "-f", func, "values.json")
    row = next(row for row in hlive_json("stats", "-t", path) if row["name"] == func)
    assert row["min_coords"] == [0, 0]
    return np.array(json.loads(Path("values.json").read_text()), float).reshape(row["height"], row["width"])


def test_the_same_trace_gives_the_same_picture(trace):
    path = trace("halide22/blur_parallel")
    first = render("-t", path)
    assert first.shape == (720, 1280, 3)
    assert len(np.unique(first.reshape(-1, 3), axis=0)) > 200
    with open(path, "rb") as stdin:
        hlive("render", "-t", "-", "piped.png", *SMALL, input=stdin.read(), text=False)
    assert (np.asarray(Image.open("piped.png").convert("RGB")) == render("-t", path, *SMALL)).all()


def test_each_option_changes_the_picture(trace):
    path = trace("halide22/blur_parallel")
    choices = [(), ("--at", "300"), ("--mode", "load-frequency"), ("--mode", "thread-coverage"), ("--func", "blur_x")]
    pictures = [render("-t", path, *SMALL, *choice) for choice in choices]
    assert pictures[0].shape == (240, 480, 3)
    assert len({picture.tobytes() for picture in pictures}) == len(choices)


def test_panels_are_drawn_beside_the_canvas(trace):
    path = trace("halide22/blur_parallel")
    choices = [
        (),
        ("--panel", "nest"),
        ("--stmt", FIXTURES / "halide22/blur_parallel.stmt"),
        ("--profile", FIXTURES / "profile/two_pipelines.json"),
    ]
    sides = [render("-t", path, "--at", "300", *choice)[100:400, -300:] for choice in choices]
    assert len({side.tobytes() for side in sides}) == len(choices)


def test_a_profile_needs_no_trace_and_scale_doubles_the_size():
    picture = render("--profile", FIXTURES / "profile/release14.txt", "--scale", "2")
    assert picture.shape == (1440, 2560, 3)
    assert (picture[..., 0] > picture[..., 2] + 80).mean() > 0.005, "the shares of run time are orange"


def test_a_sample_app_with_its_profile(trace):
    profile = fixture_path("halide22/camera_pipe.profile.json")
    assert render("-t", trace("halide22/camera_pipe"), "--profile", profile).std() > 10


@pytest.mark.parametrize("version", ["halide14", "halide22"])
def test_layout_tags_give_the_very_pixels(trace, version):
    path = trace(f"{version}/viz_tags")
    picture = render("-t", path)
    assert picture.shape == (220, 400, 3)
    expected = np.clip(values(path, "blur_y")[:32, :32] / 1000, 0, 1) * 255
    assert np.abs(picture[40:168, 220:348, 0] - np.kron(expected, np.ones((4, 4)))).max() <= 1
    assert not picture[40:, 348:].any() and not picture[:, :20].any()
    assert picture[23:40, 20:90].max() > 150 and picture[23:40, 220:260].max() > 150, "each has its label"
    doubled = render("-t", path, "--size", "800x440")
    assert (doubled[80::2, ::2] == picture[40:]).all()


def test_the_window_follows_the_tags_as_render_does(trace, open_window):
    path = trace("halide22/viz_tags")
    window = open_window("replay", path, "--speed", "max")
    window.wait_for("state Ended")
    area = window.wait_for("tags")
    window.rest()
    rendered = render("-t", path, "--size", f"{area.width}x{area.height}")
    shown = np.asarray(window.screenshot().crop(area.box))
    assert rendered.any() and (shown != rendered).any(axis=2).mean() < 0.01

    scale = min(area.width / 400, area.height / 220)
    middle_x, middle_y = area.at()
    window.click((int(middle_x + (220 + 4 * 5.5 - 200) * scale), int(middle_y + (40 + 4 * 9.5 - 110) * scale)))
    window.wait_for("blur_y(5, 9)", within=window.wait_for("panel Inspector"))
    picked = window.wait_for("picked blur_y")
    window.wheel(picked, 3)
    assert window.wait_for("picked blur_y").width > 1.8 * picked.width and window.wait_for("picked blur_y").holds(picked)

    window.click("Tags")
    window.wait_for("func input")
    window.close()
    again = open_window("replay", path, "--speed", "max")
    again.wait_for("func input")
    again.key("T")
    again.wait_for("tags")


def test_tags_whose_frame_would_be_shrunk_start_off(trace, open_window):
    window = open_window("replay", trace("halide22/viz_tags"), "--speed", "max", "--scale", 2, size=(1000, 700))
    window.wait_for("func input")
    window.key("T")
    assert window.wait_for("tags").height < 2 * 220 or window.wait_for("tags").width < 2 * 400


def test_a_malformed_tag_is_passed_over(trace):
    path = trace("halide22/viz_tags")
    whole = render("-t", path)
    retag(path, b"htv_func_config: 4 -1 -1 20 40 0", b"htv_func_config: 4 -1 -1 20 zz 0")
    result = hlive("render", "-t", path, "out.png")
    assert "malformed tag of blur_x" in result.stderr and "column 29: the position" in result.stderr
    picture = np.asarray(Image.open("out.png").convert("RGB"))
    assert (picture[:, 200:] == whole[:, 200:]).all()
    assert whole[:, :200].any() and not picture[:, :200].any()


def test_tags_can_turn_and_blank_a_func(trace):
    path = trace("halide22/viz_tags")
    upright = render("-t", path)
    retag(
        path,
        b"4 -1 -1 220 40 0  -2 0 1000 1 result 0 0 0 1  -1 4294967295",
        b"4 -1 -1 220 40 2 0 1 1 0 -1 0 1000 0 -1 4294967295",
    )
    retag(path, b"stage 0 0 0 1  -1", b"stage 0 0 0 1  1")
    picture = render("-t", path)
    assert (picture[40:168, 220:348] == upright[40:168, 220:348].transpose(1, 0, 2)).all()
    assert upright[40:, :200].any() and not picture[40:, :200].any()


def test_tags_can_ask_for_a_grid_and_a_colour_for_fresh_memory(trace):
    path = trace("halide22/viz_tags")
    retag(path, b"250 64 0 -1 -1 32 32 4294967295", b"250 64 1 3 1 32 32 255")
    retag(path, b"220 40 0  -2 0 1000 1 result 0 0 0 1  -1 4294967295", b"150 40 0 -2 0 1000 0 -1 65280")
    picture = render("-t", path, "--at", "100")
    assert tuple(picture[165, 275]) == (0, 255, 0), "blur_y's own colour"
    assert (picture[:, :150] == (255, 0, 0)).all(axis=2).any(), "the default colour"
    assert picture[30:, 283:].any(), "the input has no tag, and gets the grid's third cell"


@needs_ffmpeg
def test_a_gif_fills_in_with_flashes(trace):
    hlive("render", "-t", trace("halide22/blur_root"), *SMALL, "--seconds", "0.4", "./-a: b.gif")
    frames = [np.asarray(frame.convert("RGB")).astype(int) for frame in ImageSequence.Iterator(Image.open("-a: b.gif"))]
    assert len(frames) == 10 + 25 and frames[0].shape == (240, 480, 3)
    assert len({frame.tobytes() for frame in frames[:10]}) == 10
    orange = [(np.abs(frame - STORE_ORANGE).max(axis=2) < 70).sum() for frame in frames]
    assert orange[3] > orange[-1] + 500
    assert not list(Path().glob("*.part"))


@needs_ffmpeg
def test_an_mp4_of_an_odd_size_plays(trace):
    hlive("render", "-t", trace("halide22/viz_tags"), "--size", "201x111", "--seconds", "0.2", "out.mp4")
    probe = run("ffprobe", "-v", "error", "-show_streams", "-of", "json", "out.mp4")
    (stream,) = json.loads(probe.stdout)["streams"]
    assert (stream["width"], stream["height"], stream["nb_frames"]) == (202, 112, "30")


def test_a_missing_or_failing_ffmpeg_harms_no_file(trace, tmp_path):
    path = trace("halide22/diamond")
    Path("out.gif").write_text("GIF89a")
    result = hlive("render", "-t", path, "out.gif", env={"PATH": tmp_path}, status=1)
    assert "needs ffmpeg" in result.stderr and ".png" in result.stderr
    Path("ffmpeg").write_text("#!/bin/sh\nexit 3\n")
    Path("ffmpeg").chmod(0o755)
    assert "ffmpeg failed" in hlive("render", "-t", path, "out.gif", env={"PATH": tmp_path}, status=1).stderr
    assert Path("out.gif").read_text() == "GIF89a" and not list(Path().glob("*.part"))


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["out.jpg"], 2, "must end in .png, .gif or .mp4"),
        (["--size", "12", "out.png"], 2, "such as 1280x720"),
        (["--mode", "sepia", "out.png"], 2, "thread-coverage"),
        (["--view", "canvas", "--panel", "nest", "out.png"], 2, "has no panels"),
        (["--func", "sharpen", "out.png"], 1, "blur_x, blur_y"),
        (["--at", "99999999", "out.png"], 1, "there is no packet 99999999"),
        (["--view", "tags", "out.png"], 1, "has no layout tags"),
        (["--profile", "bad.json", "out.png"], 1, "bad.json: line 2, column 2: this is not valid JSON"),
        (["--stmt", "bad.json", "out.png"], 1, "no .stmt"),
        (["nowhere/out.png"], 1, "nowhere/out.png"),
    ],
)
def test_mistakes_are_named(trace, arguments, status, message):
    Path("bad.json").write_text('{"pipelines":\n ?}')
    assert message in hlive("render", "-t", trace("halide22/blur_root"), *arguments, status=status).stderr
    assert not Path("out.png").exists()
