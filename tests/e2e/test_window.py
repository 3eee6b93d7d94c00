"""The real window, by real key presses and clicks: its shell and its canvas."""

import re
import shutil

import pytest
import reference
from harness import BUILD, HLIVE, expected, fixture_bytes, hlive, hlive_json, run, stats, wait_until
from live import BEYOND_BUFFERS, STEPPER, ask, packets, preloaded
from synthetic import Trace
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

UNTOUCHED, NAN, INF = (0x1B, 0x22, 0x30), (0xFF, 0x2F, 0xD0), (0x22, 0xE5, 0xFF)
MODES = ["grayscale", "rgb", "store-frequency", "load-frequency", "redundant-stores", "reuse-distance"]
MODES += ["thread-coverage", "unused"]


@pytest.fixture
def ended(open_window, trace):
    """A window at the end of a fixture or a file, at rest."""

    def show(name, *options, **settings):
        path = trace(name) if name.startswith("halide") else name
        window = open_window("replay", path, "--speed", "max", *options, **settings)
        window.wait_for("state Ended")
        window.wait_for("canvas")
        window.rest()
        return window

    return show


def element(window, func, x, y, width, height):
    """The middle of an element, counted from the picture's corner."""
    return window.wait_for(f"func {func}").at((x + 0.5) / width, (y + 0.5) / height)


def colour(window, point):
    window.rest()
    return window.screenshot().getpixel(point)


def pictures(window):
    return {item.text[5:]: item for item in window.items(re.compile("func .*"))}


def facts(window, point):
    """An element's tooltip, as its heading and a dictionary."""
    heading, *rest = window.tooltip(point)
    return heading, dict(zip(rest[::2], rest[1::2]))


def declared(made, name, width, height):
    made.add("tag", name, tag=f"func_type_and_dim: 1 0 32 1 2 0 {width} 0 {height}")


def test_transport_moves_the_cursor_and_the_canvas_follows(open_window, trace):
    total = expected("halide22/blur_root")["packets"]
    window = open_window("--trace", trace("halide22/blur_root"), "--paused")
    window.wait_for("No Func has appeared yet")
    window.key("Right", "Right")
    window.wait_position(2)
    window.click("back")
    window.wait_position(1)
    window.key("shift+Right", "shift+Right", "shift+Right", "Right")
    for name in ("producing blur_x", "realized blur_x", "load input"):
        window.wait_for(name)
    assert not window.items("consuming blur_x")
    places = {name: item.box for name, item in pictures(window).items()}
    assert places["input"][2] < places["blur_x"][0] and places["blur_x"][2] < places["blur_y"][0]
    assert colour(window, window.wait_for("func blur_y").at()) == UNTOUCHED

    window.choose("Auto speed", "1.00 k/s")
    window.click("play")
    window.wait_for("active edge input -> blur_x")
    window.key("m")
    window.wait_for("state Ended")
    assert window.frame["position"] == total
    assert colour(window, window.wait_for("func blur_y").at()) != UNTOUCHED
    assert not window.items(re.compile("(producing|consuming|realized) blur_.|active edge.*"))
    assert {name: item.box for name, item in pictures(window).items()} == places
    assert {"0 lost", "uint16 32×34"} <= set(window.texts())

    window.key("Home")
    window.wait_position(0)
    assert colour(window, window.wait_for("func blur_y").at()) == UNTOUCHED
    assert window.close()[0] == 0


def test_modes_paint_what_their_legends_say(ended):
    window = ended("halide22/unused")
    read, unread = (element(window, "f", x, 2, 15, 15) for x in (2, 3))
    accesses = enumerate(reference.read(fixture_bytes("halide22/unused")))
    stored, loaded = (number for number, packet in accesses if (packet.func, tuple(packet.coords)) == ("f", (2, 2)))
    about = {"Value": "4", "Stores": "1", "Loads": "1", "Reuse, packets": str(loaded - stored)}
    assert facts(window, read) == ("f(2, 2)", about)
    window.click(window.wait_for("f", within=window.wait_for("canvas")))
    for number, mode in enumerate(MODES, 1):
        window.key(str(number))
        window.wait_for(f"legend f {'grayscale' if mode == 'rgb' else mode}")
    window.wait_for("never loaded 72%")  # 161 of 225
    window.move(window.wait_for("canvas").at(0.01, 0.01))
    assert (colour(window, read), colour(window, unread)) == ((0x3D, 0x6A, 0x96), (0xFF, 0xB0, 0x00))

    window.key("1")
    corner = window.wait_for("func f").at(1.1 / 15, 1.1 / 15)  # Clear of its number.
    linear = colour(window, corner)
    assert linear == (18, 18, 18)  # 2 of 0 to 28
    window.choose("Linear", "Logarithmic")
    assert colour(window, corner)[0] > linear[0] + 30
    window.key("g", "o")
    window.choose("setting Mode", "Load frequency")
    window.wait_for("legend f load-frequency")
    window.key("o")
    window.move("func g")
    window.wait_for("legend g grayscale")


def test_ranges_are_per_func_or_shared(ended):
    made = Trace()
    with made.run():
        for name, high in (("small", 10), ("large", 40)):
            declared(made, name, 20, 20)
            made.access("store", name, [(x, y) for y in range(20) for x in range(20)], [0] + [high] * 399)
    window = ended(made.save())
    point = window.wait_for("func small").at(0.505, 0.505)
    assert colour(window, point) == (255, 255, 255)
    window.choose("Per Func", "Across Funcs")
    assert colour(window, point) in [(grey,) * 3 for grey in range(38, 65)]


def test_thread_coverage_has_a_bar_a_thread_and_a_filter(ended, trace):
    threads = stats(trace("halide22/blur_parallel"))["blur_y"]["thread_ids"]
    window = ended("halide22/blur_parallel", "--mode", "thread-coverage")
    assert len(threads) > 1 and sorted(i.text[14:] for i in window.items(re.compile("bar of thread .*"))) == sorted(threads)

    def colours(func):
        window.rest()
        picture, screen = window.wait_for(f"func {func}"), window.screenshot()
        return {screen.getpixel(picture.at(0.5, (y + 0.5) / 32)) for y in range(32)}

    every = colours("blur_y")
    assert len(every) == len(threads)
    window.click(f"bar of thread {threads[0]}")
    assert len(colours("blur_y") & every) == 1
    window.choose("By stores", "By loads")
    assert colours("blur_y") == {UNTOUCHED}


def test_nan_and_inf_are_marked_and_counted(ended):
    known = expected("halide22/nan_inf")["funcs"]
    window = ended("halide22/nan_inf")
    root = window.wait_for("func root")
    negative, diagonal = root.at(0.2 / 8, 5.2 / 8), root.at(2.2 / 8, 2.2 / 8)
    assert (colour(window, negative), colour(window, diagonal)) == (NAN, INF)
    window.wait_for(f"{known['root']['nan_stores']} NaN", within=window.wait_for("canvas"))
    window.click(f"{known['root']['inf_stores'] + known['ratio']['inf_stores']} Inf")
    assert colour(window, negative) != NAN


def test_zoom_shows_values_and_a_click_lights_the_footprint(ended):
    window = ended("halide22/blur_root")
    before = pictures(window)
    window.click(element(window, "blur_y", 7, 9, 32, 32))
    window.wait_for("picked blur_y")
    window.wait_for("panel Inspector")
    lit = window.wait(lambda: window.items("footprint blur_x"), "the footprint")
    assert len(lit) == 3
    for row, item in enumerate(sorted(lit, key=lambda item: item.box), 9):
        assert facts(window, item.at())[0] == f"blur_x(7, {row})"

    point = element(window, "input", 5, 6, 34, 34)
    window.wheel(point, 8)
    window.rest()
    heading, about = facts(window, point)
    assert (heading, about["Value"]) == ("input(5, 6)", str((5 * 37 + 6 * 101 + 30) % 1000))
    assert about["Value"] in [item.text for item in window.items() if item.drawn and item.layer == 0]
    window.drag(point, (point[0] + 150, point[1] + 40))
    assert facts(window, (point[0] + 150, point[1] + 40))[0] == "input(5, 6)"
    window.key("f")
    window.rest()
    assert pictures(window) == before

    start = before["blur_x"].at()
    window.drag(start, (start[0] + 10, start[1] + 90))
    after = pictures(window)
    assert after["blur_x"].box[1] == before["blur_x"].box[1] + 90 and after["input"] == before["input"]
    window.key("a", "e")
    window.rest()
    assert pictures(window) == before and not window.items(re.compile("edge .*"))


def test_axes_slices_and_odd_dimensions(ended):
    window = ended("halide22/dimensions")
    assert {"int32 scalar", "int32 8", "7"} <= set(window.texts(window.wait_for("canvas")))
    assert facts(window, element(window, "interleaved", 2, 1, 8, 6))[0] == "interleaved(0..2, 2, 1)"
    window.wait_for("histogram of 3")
    window.click("func tensor", button=3)
    window.click("next slice")
    assert facts(window, element(window, "tensor", 6, 0, 8, 6))[0] == "tensor(6, -3, 0..2, 1)"
    window.choose("setting Colour", "None")
    window.choose("setting Across", "Dimension 1 (6)")
    heading, about = facts(window, element(window, "tensor", 4, 7, 6, 8))
    assert (heading, about["Value"]) == ("tensor(7, 1, 0, 1)", "16")


def test_tuples_and_files_opened_from_the_window(ended, trace, tmp_path):
    window = ended("halide22/tuple")
    window.click("func t", button=3)
    window.choose("setting Tuple", "[2] float32")
    heading, about = facts(window, element(window, "t", 3, 5, 8, 8))
    assert (heading, about["Value"]) == ("t(3, 5)[2]", "1.5")

    (tmp_path / "junk").write_text("This is no recording, however long one looks at it.\n")
    window.key("ctrl+o")
    window.type("junk\n")
    window.wait_for(re.compile(".*junk.+"))
    assert "func t" in [item.text for item in window.items()]
    window.key("ctrl+u")
    window.type(f"{trace('halide22/far_apart').name}\n")
    window.wait_gone("func t")
    window.wait_for("state Ended")
    window.rest()
    heading, about = facts(window, window.wait_for("func f").at(3 / 7, 4 / 7))
    assert (heading, about["Value"]) == ("f(300000000, -300000000)", "600000000")

    window.drop(tmp_path / "junk")
    window.wait_for(re.compile(".*junk.+"))
    window.drop(trace("halide22/diamond"))
    window.wait_for("edge d -> e")


def test_a_hundred_funcs_stay_readable_and_put(open_window):
    made = Trace()
    with made.run():
        for i in range(100):
            declared(made, f"f{i}", 8, 6)
        for i in range(100):
            made.load(f"f{max(i - 1, 0)}", (0, 0))
            made.store(f"f{i}", (0, 0))
    with made.run("later"):
        declared(made, "late", 8, 6)
        made.store("late", (0, 0))
    window = open_window("replay", made.save(), "--paused")
    window.key("Next", "Next")
    window.wait_position(302)
    window.rest()
    assert {f"f{i}" for i in range(100)} <= set(window.texts(window.wait_for("canvas"))) and not window.overlaps()
    window.key("v")  # With the overview's room too, they have their types.
    window.rest()
    canvas, before = window.wait_for("canvas"), pictures(window)
    labels = window.texts(canvas)
    assert {f"f{i}" for i in range(100)} <= set(labels) and labels.count("int32 8×6") == 100
    assert not window.overlaps()
    window.key("End")
    window.wait_for("func late")
    window.rest()
    assert before.items() <= pictures(window).items()

    window.key("slash")
    window.type("f73\n")
    window.rest()
    assert window.wait_for("func f73").height > canvas.height / 2
    window.key("Escape", "o")
    window.click("setting Alias")
    window.type("edges\n")
    window.key("Escape")
    window.wait_for("edges", within=canvas)
    assert not window.items("f73", within=canvas)


def test_an_input_with_no_tag_comes_before_its_consumer(ended):
    made = Trace()
    with made.run():
        for name in ("first", "unreached"):
            declared(made, name, 8, 6)
        made.load("buffer", (0, 0))
        made.store("first", (0, 0))
    shown = pictures(ended(made.save()))
    assert shown["buffer"].box[2] < shown["first"].box[0] or shown["buffer"].box[3] < shown["first"].box[1]


def test_a_guessed_edge_is_dashed(ended):
    made = Trace()
    with made.run():
        for _ in range(2):  # Two threads, of which one has gone on to produce b.
            made.add("begin_realization", "b", coords=(0, 4))
        made.stack.append(made.packets[-1].id)
        with made.scope("produce", "b", (0, 4)):
            made.stack.append(1)
            made.load("a", (0,))
            made.stack.pop()
            made.store("b", (0,))
        made.stack.pop()
    window = ended(made.save(header=28))
    head = window.wait_for(re.compile(".*edge a -> b"))
    assert "probably" in " ".join(window.tooltip(head))
    window.move((0, 0))
    window.rest()
    screen, (_, y) = window.screenshot(), head.at()
    shaft = screen.crop((window.wait_for("func a").box[2] + 8, y - 2, head.box[0], y + 3))
    inked = [len({shaft.getpixel((x, row)) for row in range(shaft.height)}) > 1 for x in range(shaft.width)]
    assert sum(left != right for left, right in zip(inked, inked[1:])) >= 3


def test_a_4096_by_4096_func_can_be_zoomed_to_one_element(ended):
    made = Trace()
    with made.run():
        declared(made, "big", 4096, 4096)
        for y in range(2040, 2072):
            made.access("store", "big", [(x, y) for x in range(4096)], [x + y for x in range(4096)])
    window = ended(made.save())
    picture = window.wait_for("func big")
    assert colour(window, picture.at(0.5, 0.25)) == UNTOUCHED
    point = picture.at(0.7, 2056 / 4096)
    window.wheel(point, 24)
    window.rest()
    heading, about = facts(window, point)
    x, y = map(int, re.findall(r"\d+", heading))
    assert abs(x - 0.7 * 4096) < 30 and int(about["Value"]) == x + y
    assert str(x + y + 3) in window.texts()


def test_the_status_line_owns_up_to_what_is_missing(ended, tmp_path):
    made = Trace()
    with made.run():
        for y in range(512):
            made.access("store", "big", [(x, y) for x in range(512)], [y] * 512)
    path = tmp_path / made.save()
    path.write_bytes(path.read_bytes()[:-9])
    window = ended(str(path), "--memory", "2M")
    for name in ("coarsened", "incomplete"):
        window.wait_for(name)
    window.wait_for("coarse", within=window.wait_for("canvas"))
    assert "big" in " ".join(window.tooltip("coarsened"))


@pytest.mark.parametrize("name, scale", [("blur_parallel", 2), ("camera_pipe", 1)])
def test_no_text_overlaps_at_any_size(ended, name, scale):
    window = ended(f"halide22/{name}", "--mode", "rgb", size=(1280 * scale, 720 * scale), env={"HLIVE_SCALE": scale})
    assert window.wait_for("play").height == 22 * scale
    assert "Go to the start" in window.tooltip("first")
    for size in ((1280, 720), (900, 560), (640, 400)):
        window.resize(size[0] * scale, size[1] * scale)
        window.rest()
        assert not window.overlaps()
        window.key("question")
        window.wait_for("Play or pause")
        assert not window.overlaps()
        window.key("Escape")
        window.wait_gone("dialog")


def test_a_4k_screen_gets_text_of_twice_the_size_unasked(ended):
    window = ended("halide22/blur_parallel", size=(3840, 2160), env={"HLIVE_SCALE": None, "HLIVE_TEST_SIZE": "1600x1200"})
    assert window.wait_for("play").height == 44
    window.wait_for(re.compile(r"overview blur_x \d+%"))


def test_a_live_program_is_watched_filtered_and_saved(open_window, tmp_path):
    window = open_window("run", "--speed", "max", "--", STEPPER)
    program = window.process
    window.wait_for("Waiting for the program to run a traced pipeline")
    ask(program, "run 50")
    window.wait_position(packets(50))
    for name in ("state Live", "running, lossless", "0 lost", "edge source -> doubled"):
        window.wait_for(name)
    assert facts(window, element(window, "doubled", 20, 0, 50, 1))[1]["Value"] == "240"
    window.rest()

    window.click("Filter")
    window.type("doub*\tnonsense\n")
    window.wait_for(re.compile(".*nonsense.+"))
    window.key("ctrl+u", "Return")
    window.wait_gone("dialog")
    window.wait_for("--func doub*")
    ask(program, "run 50")
    window.wait_position(2 * packets(50) - 100)

    window.key("ctrl+s", "ctrl+u")
    window.type("seen.hlive\n")
    window.wait_for(re.compile("saved.*seen.hlive.*"))
    assert [row["stores"] for row in stats("seen.hlive").values()] == [100, 50]
    window.key("ctrl+s", "ctrl+u")
    window.type("seen.hlive\n")
    window.wait_for("That file exists. Save again to replace it.")
    (tmp_path / "notes").write_text("mine")
    window.key("ctrl+u")
    window.type("notes\n\n")
    window.wait_for("That file exists and is not a recording. Type another name.")
    assert (tmp_path / "notes").read_text() == "mine"


def test_returning_to_the_present_stops_at_a_breakpoint_that_the_cursor_has_not_passed(open_window):
    window = open_window("run", "--paused", "--speed", "max", "--break", "store:source:9", "--", STEPPER)
    ask(window.process, "run 50")
    ask(window.process, "run 50")
    window.wait_for(re.compile(f"0 of {packets(50, 50)} packets"))
    window.key("End")
    window.wait_for("state Breakpoint")
    window.wait_position(6 + 10)
    window.key("Home")
    window.wait_position(0)
    window.key("End")
    window.wait_position(packets(50) + 6 + 10)
    window.key("End")
    window.wait_position(packets(50, 50))
    window.wait_for("state Live")


def test_closing_the_window_lets_a_paused_program_finish(open_window):
    window = open_window("run", "--paused", "--", STEPPER, f"run {BEYOND_BUFFERS}")
    window.key("Right")
    window.wait_position(1)
    window.wait_for("running, lossless")
    assert window.close()[:2] == (0, "done\n")


def test_a_window_at_rest_draws_nothing(ended):
    window = ended("halide22/diamond")
    numbers = []

    def stays_still():
        numbers.append(window.frame["number"])
        return len(numbers) > 50 and numbers[-50] == numbers[-1]

    wait_until(stays_still, "a second with no frame")


def test_the_start_screen_offers_a_running_program(open_window, spawn):
    window = open_window()
    window.wait_for("Try the demo")
    program = preloaded(spawn)
    window.move(str(program.pid))
    window.xdotool("click", 1)
    window.wait_for("running at full speed")
    ask(program, "run 9")
    window.wait_for("func doubled")
    window.wait_for("running, never blocked")
    assert hlive_json("ps")[0]["state"] == "watched"
    assert window.close()[0] == 0
    ask(program, "run 9")


def test_failures_name_their_cause(trace, tmp_path):
    path = trace("halide22/diamond")
    if (BUILD / "hlive-window.so").exists():
        assert "no display" in hlive("replay", path, status=1).stderr
        assert "--help" in hlive(status=1).stderr
    assert "missing.hlive" in hlive("replay", "missing.hlive", status=1).stderr
    assert "auto, max" in hlive("replay", path, "--speed", "-3", status=2).stderr
    assert "thread-coverage" in hlive("replay", path, "--mode", "sepia", status=2).stderr
    alone = shutil.copy(HLIVE, tmp_path)
    assert "built without its window" in run(alone, "replay", path, status=1).stderr
