"""`snapshot`, against what the packets say."""

import json
from pathlib import Path

import numpy as np
import pytest
import reference
from harness import fixture_bytes, hlive, stats
from PIL import Image
from synthetic import Trace

MODES = ["grayscale", "rgb", "store-frequency", "load-frequency", "redundant-stores", "reuse-distance", "thread-coverage", "unused"]  # fmt: skip


def snapshot(path, func, out, *arguments):
    hlive("snapshot", "-t", path, "-f", func, *arguments, out)
    if out.endswith(".json"):
        return json.loads(Path(out).read_text())
    return np.load(out) if out.endswith(".npy") else np.array(Image.open(out))


def replay(name, func, last):
    """Every mode's 34x32 array, worked out from the packets up to `last`."""
    arrays = {mode: np.zeros((34, 32), np.int64) for mode in MODES}
    stored_at, unread = {}, {}
    for number, (packet, stack) in enumerate(reference.with_stacks(reference.read(fixture_bytes(name))[: last + 1])):
        for (x, y), raw in packet.by_lane() if packet.is_access and packet.func == func else ():
            arrays[f"{packet.kind}-frequency"][y, x] += 1
            if packet.kind == "load":
                arrays["reuse-distance"][y, x] = max(arrays["reuse-distance"][y, x], number - stored_at[x, y])
                unread.pop((x, y), None)
                continue
            arrays["grayscale"][y, x] = arrays["rgb"][y, x] = int.from_bytes(raw, "little")
            arrays["redundant-stores"][y, x] += unread.get((x, y)) == raw
            arrays["thread-coverage"][y, x] = next((p.thread for p in stack if p.kind == "begin_parallel_task"), 0)
            stored_at[x, y], unread[x, y] = number, raw
    arrays["unused"] = 1 * ((arrays["store-frequency"] > 0) & (arrays["load-frequency"] == 0))
    return arrays


@pytest.mark.parametrize(("name", "last"), [("blur_parallel", 0), ("blur_parallel", 411), ("blur_parallel", None), ("stores_only", None)])
def test_every_mode_at_a_packet(trace, name, last):
    path, at = trace(f"halide22/{name}"), [] if last is None else ["-i", last]
    for mode, wanted in replay(f"halide22/{name}", "blur_x", 10**9 if last is None else last).items():
        assert snapshot(path, "blur_x", "out.json", "-m", mode, *at) == wanted.ravel().tolist(), mode
        assert np.array_equal(snapshot(path, "blur_x", "out.npy", "--mode", mode, *at), wanted), mode
        assert snapshot(path, "blur_x", "out.png", "-m", mode, *at).shape == (34, 32, 3)


def test_the_packet_itself_counts_and_bounds_are_those_of_stats(trace):
    path = trace("halide14/blur_root")
    first = next(n for n, p in enumerate(reference.read(path)) if p.kind == "load")
    for at, loads in ((first - 1, 0), (first, 1)):
        counts = snapshot(path, "input", "out.json", "--packet-index", at, "-m", "load-frequency")
        assert (len(counts), sum(counts)) == (stats(path)["input"]["width"] * 34, loads)


def test_types_and_dimensions_are_exact(trace):
    hlive("snapshot", "-t", trace("halide22/types"), "types")
    x = np.arange(8)
    wanted = {"flag": x % 2 == 0, "half": (x / 4).astype("f2"), "brain": (x * -0.5).astype("f4"), "big": x.astype("u8") + np.uint64(2**63)}
    for name, values in wanted.items():
        found = np.load(f"types/{name}.npy")
        assert found.dtype == values.dtype and np.array_equal(found, values), name
    assert snapshot(trace("halide22/types"), "big", "big.json") == [2**63 + i for i in range(8)]

    path = trace("halide22/dimensions")
    w, y, x, c = np.ogrid[0:2, -3:3, 0:8, 0:3]
    assert np.array_equal(snapshot(path, "tensor", "t.npy"), (x - 5) * 7 + y + c + w)
    assert snapshot(path, "tensor", "t.json") == ((x - 5) * 7 + y + c + w).ravel().tolist()
    assert np.array_equal(snapshot(path, "tensor", "t.npy", "-m", "store-frequency"), np.full((2, 6, 8), 3))
    assert snapshot(path, "scalar", "s.json") == [7] and snapshot(path, "scalar", "s.npy").shape == ()
    assert snapshot(path, "line", "l.npy").tolist() == list(range(-35, 15, 7))
    assert snapshot(trace("halide22/tuple"), "t", "t.json", "--component", 2) == [x / 2 for x in range(8)] * 8


def test_pictures(trace):
    path = trace("halide22/dimensions")
    values = snapshot(path, "interleaved", "i.npy")  # As (x, c, y), since its colour comes first.
    assert np.array_equal(snapshot(path, "interleaved", "i.png", "-m", "rgb"), values.transpose(2, 0, 1))
    gray = snapshot(trace("halide22/diamond"), "e", "e.png")
    assert gray[0, 0].tolist() == [0, 0, 0] and gray[7, 7].tolist() == [255, 255, 255]
    unused = snapshot(trace("halide22/unused"), "f", "f.png", "-m", "unused")
    assert (unused != unused[0, 0]).any(axis=2).sum() == 161

    path = trace("halide22/nan_inf")
    root = snapshot(path, "root", "r.png")
    assert len({tuple(root[y, x]) for x, y in ((0, 0), (0, 1), (1, 0), (7, 0))}) == 4
    assert snapshot(path, "root", "r.json")[:2] == [None, 1]
    assert np.isnan(snapshot(path, "root", "r.npy")).sum() == stats(path)["root"]["nan_stores"]


def test_a_folder_has_every_func_under_a_safe_name_of_its_own(trace):
    names = ["../up", "a/b", "a$b", "A_b", "a_b", ".", "-rf", "x" * 300, "x" * 301, ""]
    made = Trace()
    with made.run():
        for number, name in enumerate(names):
            (made.load if number % 2 else made.store)(name, (0,), number)
    hlive("snapshot", "-t", made.save(), "out")
    files = list(Path("out").iterdir())
    assert sorted(np.load(file)[0] for file in files) == list(range(len(names)))
    assert len({file.name.lower() for file in files}) == len(names)
    assert not any(file.name.startswith((".", "-")) for file in files)

    hlive("snapshot", "-t", trace("halide22/concurrent"), "--format", "png", "two")
    assert sorted(f.name for f in Path("two").iterdir()) == ["left.input.png", "left.png", "right.input.png", "right.png"]
    hlive("snapshot", "-t", trace("halide22/tuple"), "tuple")
    assert sorted(f.name for f in Path("tuple").iterdir()) == ["out.npy", "t.0.npy", "t.1.npy", "t.2.npy"]


def test_far_apart_elements_become_points(trace):
    path = trace("halide22/far_apart")
    assert "too far apart" in hlive("snapshot", "-t", path, "-f", "f", "f.json", status=1).stderr
    hlive("snapshot", "-t", path, "out")
    points = json.loads(Path("out/f.points.json").read_text())
    assert points == [{"coords": [i * 10**8, -i * 10**8], "value": 2 * i * 10**8} for i in range(8)]


def test_mistakes_get_help(trace):
    path = trace("halide22/concurrent")
    for arguments, status, hint in [
        (["-f", "z", "o.json"], 1, "input, left, right"),
        (["-f", "left", "-m", "z", "o.json"], 2, "thread-coverage"),
        (["-f", "left", "o.bmp"], 2, ".npy"),
        (["o.json"], 2, "-f NAME"),
        (["-f", "left", "-i", 4112, "o.json"], 1, "has 4112"),
        (["-f", "left", "--component", 1, "o.json"], 1, "no component 1"),
        (["--component", 1, "folder"], 1, "no Func has a component 1"),
        (["-f", "left", "--format", "json", "-"], 2, "/dev/stdout"),
        (["--run", 2, "-i", 0, "folder"], 1, "before run 2"),
        (["-f", "input", "o.json"], 1, "--pipeline"),
        (["-f", "left", "absent/o.png"], 1, "No such file"),
        (["-f", "left", "--format", "json", "/dev/full"], 1, "No space"),
    ]:
        assert hint in hlive("snapshot", "-t", path, *arguments, status=status).stderr
    assert set(snapshot(path, "input", "o.json", "--pipeline", "right")) == {1000}
