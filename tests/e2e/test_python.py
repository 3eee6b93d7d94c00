"""The Python module, in a process that has no preloaded shim."""

import os
import textwrap

import synthetic
from harness import BUILD, PYTHON, ROOT, hlive_json, run
from window_driver import Window, x_server  # noqa: F401 (fixture)

PRELUDE = """
import os, warnings
import halide as hl, hlive, numpy, pytest

def ramp(name):
    x, y = hl.Var("x"), hl.Var("y")
    f = hl.Func(name)
    f[x, y] = x + 10 * y
    return f.parallel(y)
"""


def module_in(folder):
    """The environment for a copy of the module, which finds the build under test through the PATH."""
    run("cp", "-r", ROOT / "monitor" / "python" / "hlive", folder)
    return {"PYTHONPATH": folder, "PATH": f"{BUILD}:{os.environ['PATH']}"}


def python(script, tmp_path):
    result = run(PYTHON, "-c", PRELUDE + textwrap.dedent(script), env=module_in(tmp_path))
    assert result.stdout == result.stderr == ""


def test_records_only_the_block_and_answers(tmp_path):
    python(
        """
        ramp("before").realize([4, 3])
        with hlive.record("first.hlive") as trace:
            hlive.mark("frame 1")
            inside = ramp("inside")
            inside.realize([4, 3])
            with hlive.paused():
                inside.realize([4, 3])
            with pytest.raises(hlive.Error, match="not finished"):
                trace.stats()
        assert "HL_JIT_TARGET" not in os.environ
        inside.realize([4, 3])
        assert {name: row["stores"] for name, row in trace.stats().items()} == {"inside": 12}
        assert trace.array("inside").tolist() == [[0, 1, 2, 3], [10, 11, 12, 13], [20, 21, 22, 23]]
        assert trace.report()["funcs"][0]["tasks"] == 3
        assert trace.picture("store-frequency")._repr_png_().startswith(b"\\x89PNG")
        with pytest.raises(hlive.Error, match="inside"):
            trace.array("absent")

        with pytest.raises(ZeroDivisionError), hlive.record("second.hltrace") as second:
            inside.realize([2, 2])
            1 / 0
        assert second.stats()["inside"]["stores"] == 4
        """,
        tmp_path,
    )
    assert hlive_json("info", "-t", "first.hlive")["complete"]


def test_a_block_traces_whatever_it_compiles(tmp_path):
    python(
        """
        with hlive.record("targets.hlive", level="stores") as trace:
            ramp("targeted").realize([4, 3], hl.get_host_target())
            compiled = ramp("compiled")
            compiled.compile_jit()
            compiled.realize([5, 3])
        assert {name: row["stores"] for name, row in trace.stats().items()} == {"targeted": 12, "compiled": 15}
        after = ramp("after")
        after.compile_jit(hl.get_host_target())
        with pytest.warns(hlive.NothingTraced), hlive.record("none.hlive"):
            after.realize([4, 3])
        """,
        tmp_path,
    )


def test_a_file_of_another_kind_is_replaced_only_by_force(tmp_path):
    python(
        """
        open("notes.hlive", "w").write("my notes")
        with pytest.raises(hlive.Error, match="force"), hlive.record("notes.hlive"):
            pass
        assert open("notes.hlive").read() == "my notes"
        with hlive.record("notes.hlive", force=True) as trace:
            ramp("inside").realize([4, 3])
        assert trace.stats()["inside"]["stores"] == 12
        """,
        tmp_path,
    )


def test_an_array_is_of_a_chosen_component_and_moment(tmp_path):
    made = synthetic.Trace()
    with made.run():
        for index, value in [(0, 5), (1, 6), (1, 7)]:
            made.store("pair", (0, 0), value, index=index)
    python(
        f"""
        trace = hlive.Trace({made.save()!r})
        assert [trace.array("pair", at, part).item() for at, part in [(None, 0), (None, 1), (2, 1)]] == [5, 7, 6]
        """,
        tmp_path,
    )


def test_says_why_nothing_was_traced_or_could_be(tmp_path):
    python(
        """
        early = ramp("early")
        early.realize([4, 3])
        with pytest.warns(hlive.NothingTraced, match="compiled earlier"), hlive.record("none.hlive") as trace:
            early.realize([4, 3])
        with pytest.raises(hlive.Error, match="nothing was traced"):
            trace.stats()
        with pytest.raises(hlive.Error, match="No such file"), hlive.record("absent/x.hlive"):
            pass
        with pytest.raises(hlive.Error, match="display"), hlive.watch():
            pass
        """,
        tmp_path,
    )


def test_watch_opens_a_window_that_outlives_the_block(x_server, spawn, tmp_path):
    script = """
        with hlive.watch(speed="max"):
            ramp("inside").realize([4, 3])
        ramp("after").realize([4, 3])
        print("done", flush=True)
        input()
        """
    display, frame = x_server(1280, 720), tmp_path / "frame.json"
    run("xdotool", "mousemove", 640, 360, env={"DISPLAY": display})
    env = {**module_in(tmp_path), "DISPLAY": display, "HLIVE_TEST_FRAME": frame, "HLIVE_TEST_SIZE": "1280x720"}
    notebook = spawn(PYTHON, "-c", PRELUDE + textwrap.dedent(script), env=env)
    window = Window(notebook, display, frame)
    assert notebook.stdout.readline() == "done\n"
    window.wait_for("func inside")
    window.wait_for("state Ended")
    assert not window.items("func after")
    window.xdotool("key", "ctrl+q")
    assert notebook.communicate("\n") == ("", "") and notebook.returncode == 0
