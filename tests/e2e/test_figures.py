"""`list`, `stats` and `dot` against the fixtures' known answers, and against traces made here."""

import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest
import reference
from harness import expected, fixture_bytes, fixture_names, hlive, hlive_json, stats
from synthetic import Trace

NAME = r'"((?:[^"\\]|\\.)*)"'


def edges(path, *arguments):
    """{(from, to): whether it is marked as uncertain}"""
    text = hlive("dot", "-t", path, *arguments).stdout
    return {(a, b): "dashed" in rest for a, b, rest in re.findall(rf"^ +{NAME} -> {NAME}(.*)$", text, re.M)}


@pytest.mark.parametrize("name", [name for name in fixture_names() if "concurrent" not in name])
def test_every_figure_of_a_fixture(trace, name):
    rows, answers = hlive_json("stats", "-t", trace(name)), expected(name)
    assert [row["name"] for row in rows] == sorted(answers["funcs"])
    for row in rows:
        for known in (answers["funcs"][row["name"]], answers.get("halidoscope", {}).get(row["name"], {})):
            assert {key: row[key] for key in known} == known, row["name"]
        assert not row["partial"] and not row["coarse"]
        assert len(row["thread_ids"]) == row["threads"]


@pytest.mark.parametrize("version", ["halide14", "halide22"])
def test_one_name_in_two_pipelines_is_two_rows(trace, version):
    rows = hlive_json("stats", "-t", trace(f"{version}/concurrent"))
    assert [(row["name"], row["pipeline"], row["loads"], row["max_value"]) for row in rows] == [
        ("input", "left", 1024, 1), ("input", "right", 1024, 1000), ("left", "left", 0, 32), ("right", "right", 0, 1031)
    ]  # fmt: skip
    for row in rows[2:]:
        assert expected(f"{version}/concurrent")["funcs"][row["name"]].items() <= row.items()


@pytest.mark.parametrize("name", fixture_names())
def test_edges_equal_those_of_the_new_layout(trace, name):
    found = edges(trace(name))
    assert sorted(map(list, found)) == expected(name.replace("halide14", "halide22"))["edges"]
    if "halide22" in name or name.endswith(("diamond", "blur_sliding", "blur_root")):
        assert not any(found.values())


def parallel_strips(seed, threads):
    """in -> a -> b -> out and in -> out, in strips whose packets mix at random, with parents as Halide 14 has them."""
    rng, packets = random.Random(seed), []

    def emit(kind, func, parent, coords=(0, 1)):
        value = b"\0\0\0\0" if kind in ("load", "store") else b""
        packets.append(reference.Packet(kind, func, len(packets) + 1, parent, coords, value, lanes=len(value) // 4))
        return len(packets)

    def stage(func, produce, sources):
        for x in range(6):
            for source, parent in sources.items():
                yield emit("load", source, parent, (x,))
            yield emit("store", func, produce, (x,))

    def task():
        for _ in range(3):
            sources, ends = {"in": run}, []
            for func in "ab":
                yield (realization := emit("begin_realization", func, run))
                yield (produce := emit("produce", func, realization))
                yield from stage(func, produce, sources)
                yield emit("end_produce", func, produce)
                yield (consume := emit("consume", func, realization))
                sources = {func: consume}
                ends = [("end_consume", func, consume), ("end_realization", func, realization), *ends]
            yield from stage("out", output, {**sources, **({"in": run} if seed % 2 else {})})
            for end in ends:
                yield emit(*end)

    run = emit("begin_pipeline", "out", 0, ())
    whole = emit("begin_realization", "out", run)
    output = emit("produce", "out", whole)
    tasks = [task() for _ in range(threads)]
    while tasks:
        if next(chosen := rng.choice(tasks), None) is None:
            tasks.remove(chosen)
    emit("end_produce", "out", output)
    emit("end_realization", "out", whole)
    emit("end_pipeline", "out", run, ())
    Path("strips.hltrace").write_bytes(reference.write(packets, 28))
    return "strips.hltrace"


@pytest.mark.parametrize("threads", [2, 4, 16])
def test_edges_are_inferred_from_mixed_threads(threads):
    marked = False
    for seed in range(10):
        found = edges(path := parallel_strips(seed, threads))
        true = {("in", "a"), ("a", "b"), ("b", "out")} | ({("in", "out")} if seed % 2 else set())
        assert true <= set(found), seed
        # Nothing can rule out this one where `in` is loaded both before and after it; it must not pass for sure.
        assert {edge: found[edge] for edge in set(found) - true} in ({}, {("in", "b"): True} if seed % 2 else {}), seed
        assert stats(path)["a"]["realizations"] == 3 * threads
        marked |= any(found.values())
    assert marked or threads < 16


def test_list_and_tables(trace):
    path = trace("halide22/dimensions")
    dims = {"interleaved": 3, "line": 1, "scalar": 0, "tensor": 4}
    assert hlive_json("list", "-t", path) == [{"func": name, "dimensionality": n} for name, n in dims.items()]
    assert re.search(r"^tensor +4 +8x6x3x2 +int32 +interleaved$", hlive("list", "--trace", path).stdout, re.M)
    lines = hlive("stats", "-t", path).stdout.splitlines()
    assert len({len(line) for line in lines}) == 1
    assert re.search(r"^line +int32 +-5\.\.2 +-35 to 14 +8 +1 +288 +36 ", "\n".join(lines), re.M)
    tensor = stats(path, "--func", "tensor")["tensor"]
    assert [tensor[key] for key in ("width", "height", "channels", "max_store_count")] == [8, 6, 3, 3]


def test_one_run_of_several(trace):
    path = trace("halide22/twice")
    assert [stats(path, "--run", n)["g"]["max_coords"] for n in (1, 2)] == [[8, 8], [12, 4]]
    assert stats(path)["g"]["max_coords"] == [12, 8]
    assert stats(path, "--run", 2)["g"]["redundant_stores"] == 0
    assert "has 2" in hlive("stats", "-t", path, "--run", 3, status=1).stderr
    assert len(edges(trace("halide14/concurrent"), "--run", 2)) == 1
    assert [stats(trace("halide14/failing"), "--run", n)["g"]["stores"] for n in (1, 2)] == [32, 64]


@pytest.mark.parametrize("name", ["halide22/blur_tiled", "halide14/blur_parallel", "halide14/nested_parallel"])
def test_ranges_are_those_of_the_packets(trace, name):
    packets = reference.read(fixture_bytes(name))
    ends = {p.parent: number for number, p in enumerate(packets) if p.is_end}
    assert all("produce_ranges" not in row for row in stats(trace(name)).values())
    for func, row in stats(trace(name), "--ranges").items():
        own = [(number, p) for number, p in enumerate(packets) if p.func == func]
        for kind in ("produce", "consume"):
            begins = [(number, p) for number, p in own if p.kind == kind]
            assert [found["start"] for found in row[f"{kind}_ranges"]] == [number for number, _ in begins]
            assert all(found["end"] == ends.get(p.id, found["end"]) for found, (_, p) in zip(row[f"{kind}_ranges"], begins))
        lives = [number for number, p in own if p.kind.endswith("realization")] or [0]
        assert row["buffer_liveness"] == {"start": lives[0], "end": lives[-1]}


def test_mistakes_get_help(trace):
    path = trace("halide22/diamond")
    assert "a, b, d, e" in hlive("stats", "-t", path, "-f", "z", status=1).stderr
    assert "-t FILE" in hlive("stats", "diamond.bin", status=2).stderr
    assert ".gv" in hlive("dot", "-t", path, "graph.png", status=2).stderr
    hlive("dot", "-t", path, "graph.gv")
    assert Path("graph.gv").read_text() == hlive("dot", "-t", path).stdout
    empty = hlive("stats", "-t", trace("halide22/pipeline_only"), "--json")
    assert json.loads(empty.stdout) == [] and "--trace all" in empty.stderr


def test_names_stay_text():
    made = Trace()
    with made.run():
        made.load('a"b\\', (0,))
        made.store("$x\x1b[2J\nZZ", (0,))
    path = Path(made.save())
    path.write_bytes(path.read_bytes().replace(b"ZZ", b"\xff\xfe"))
    assert list(stats(path)) == ["$x\x1b[2J\n\\xff\\xfe", 'a"b\\']
    assert list(edges(path)) == [('a\\"b\\\\', "$x\\\\x1b[2J\\\\x0a\\\\xff\\\\xfe")]
    for command in ("list", "stats", "dot"):
        assert not re.search(rb"[^\n -~]", hlive(command, "-t", path, text=False).stdout)


@pytest.mark.parametrize(("seed", "dims", "letter"), [(1, 1, "b"), (2, 2, "H"), (3, 3, "f"), (4, 4, "q"), (5, 16, "d"), (6, 0, "e")])
def test_random_accesses_against_a_plain_count(seed, dims, letter):
    rng, made = random.Random(seed), Trace()
    counts = {kind: Counter() for kind in ("load", "store", "redundant")}
    unread, stored_at, reuse, values = {}, {}, 0, []
    with made.run():
        for _ in range(1500):
            kind, index, lanes = rng.choice(["load", "store"]), rng.randrange(2), rng.choice([1, 1, 3, 16, 70])
            base = [rng.choice([-3, 0, 1, 60]) if d < 3 else rng.choice([0] * 20 + [-(2**31)]) for d in range(dims)]
            steps = [rng.choice([1, 1, 2, 0, -1] if d == 0 else [0, 0, 0, 1]) * (d < 3) for d in range(dims)]
            points = [tuple(b + s * lane for b, s in zip(base, steps)) for lane in range(lanes)]
            if rng.random() < 0.2:
                rng.shuffle(points)
            numbers = [rng.randrange(3) - (letter != "H") for _ in points]
            for point, number in zip(points, numbers):
                counts[kind][element := (index, point)] += 1
                if kind == "store":
                    counts["redundant"][element] += unread.get(element) == number
                    unread[element], stored_at[element] = number, len(made.packets)
                else:
                    unread.pop(element, None)
                    reuse = max(reuse, len(made.packets) - stored_at.get(element, len(made.packets)))
            values += numbers
            made.access(kind, "f", points, numbers, letter, index)

    def peak(kind):
        pixels = Counter()
        for (index, point), count in counts[kind].items():
            pixels[index, point[:2] + point[3:]] += count
        return max(pixels.values())

    loads, stores = counts["load"], counts["store"]
    axes = list(zip(*(point for _, point in [*loads, *stores])))
    wanted = {
        "loads": loads.total(), "stores": stores.total(), "elements_loaded": len(loads), "elements_stored": len(stores),
        "elements_never_loaded": len(stores.keys() - loads.keys()), "redundant_stores": counts["redundant"].total(),
        "max_store_count": peak("store"), "max_load_count": peak("load"), "max_redundant_store_count": peak("redundant"),
        "max_reuse_distance": reuse, "min_value": min(values), "max_value": max(values),
        "touched_min": [min(axis) for axis in axes], "touched_max": [max(axis) for axis in axes],
    }  # fmt: skip
    row = stats(made.save())["f"]
    assert {key: row[key] for key in wanted} == wanted


def test_past_the_budget_it_coarsens_and_says_so():
    made = Trace()
    with made.run():
        made.store("small", (1, 1), 5)
        for y in range(512):
            made.access("store", "big", [(x, y) for x in range(512)], [y] * 512)
    result = hlive("stats", "-t", made.save(), "--memory", "1M", "--json")
    big, small = json.loads(result.stdout)
    assert "budget" in result.stderr and "big" in result.stderr
    assert big["coarse"] and not small["coarse"] and small["elements_stored"] == 1
    assert (big["stores"], big["max_value"], big["touched_max"]) == (512 * 512, 511, [511, 511])
    assert big["elements_stored"] == pytest.approx(512 * 512, rel=0.02)
    assert "~" in hlive("stats", "-t", made.save(), "--memory", "1M").stdout
    assert not stats(made.save())["big"]["coarse"]
