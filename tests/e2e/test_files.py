"""Files as users bring them, and the commands info, dump and convert."""

import dataclasses
import gzip
import hashlib
import json
import lzma
import math
import os
import random
import re
import resource
import struct
import zlib
from pathlib import Path

import pytest
import reference
from harness import (
    FIXTURES,
    HLIVE,
    PROGRAMS,
    SAMPLE_APP_NAMES,
    expected,
    fixture_bytes,
    fixture_names,
    hlive,
    hlive_json,
    run,
    wait_until,
)
from reference import Packet

VERSIONS = ["halide14", "halide22"]
SERIAL = ["appended", "blur_sliding", "blur_tiled", "concurrent", "diamond", "dimensions", "failing", "tuple", "twice"]


def save(data, name="x.hltrace"):
    Path(name).write_bytes(data)
    return name


def info(data):
    return hlive_json("info", "-t", save(data))


def dump(path, *arguments):
    return hlive("dump", "-t", path, *arguments).stdout.splitlines()


def convert(path, out, *arguments):
    hlive("convert", path, out, *arguments)
    return Path(out)


def zstd(data):
    return run("zstd", "-1", input=data, text=False).stdout


def offsets(data):
    """Where each packet starts, and the last one ends."""
    found = [0]
    while found[-1] < len(data):
        found.append(found[-1] + struct.unpack_from("<I", data, found[-1])[0])
    return found


def in_run(*packets):
    return [Packet("begin_pipeline", "p", 1), *packets, Packet("end_pipeline", "p", 2, 1)]


def accesses(lines):
    return sorted(line for line in lines if line.startswith(("Load", "Store")))


def stacks_of_accesses(path):
    return [
        (p.kind, p.func, p.coords, [(s.kind, s.func) for s in stack])
        for p, stack in reference.with_stacks(reference.read(path))
        if p.is_access
    ]


@pytest.mark.parametrize("name", fixture_names())
def test_every_packet_is_kept_through_hlive(name, trace):
    path, answers = trace(name), expected(name)
    facts = hlive_json("info", "-t", convert(path, "x.hlive"))
    assert (facts["packets"], facts["layout"]) == (answers["packets"], answers["header_bytes"])
    assert facts["events"] == answers["events"]
    assert (facts["lost"], facts["complete"], facts["runs"]) == (0, True, answers["events"]["begin_pipeline"])
    assert reference.read(convert("x.hlive", "y.hltrace")) == reference.read(path)


@pytest.mark.parametrize("name", [f"{version}/{app}" for version in VERSIONS for app in SAMPLE_APP_NAMES])
def test_a_sample_app_is_no_larger_than_with_zstd(name, trace):
    assert convert(trace(name), "x.hlive").stat().st_size <= len(zstd(fixture_bytes(name)))


def test_the_scalar_blur_is_half_the_size_that_zstd_makes():
    run(PROGRAMS / "cases", "blur_sliding", 256, env={"HL_JIT_TARGET": "host-trace_all", "HL_TRACE_FILE": "x.hltrace"})
    assert convert("x.hltrace", "x.hlive").stat().st_size <= len(zstd(Path("x.hltrace").read_bytes())) / 2


@pytest.mark.parametrize(
    ("version", "digest"),
    [
        (1, "50aec65d18fd3456a77cd0a53af098a960ca633d71dc013ae820bceff3802e18"),
        (2, "94af1c1ddab9b1326ae1db5c231311a423a04ac120f10414bee06483c728d4d5"),
    ],
)
def test_files_of_each_version_keep_opening(version, digest):
    folder = FIXTURES / f"hlive{version}"
    facts = hlive_json("info", "-t", folder / "blur_parallel.hlive")
    assert (facts["complete"], facts["runs"], facts["ended"]) == (True, 1, "exit 0") and facts["seconds"] > 0
    packets = reference.read(convert(folder / "blur_parallel.hlive", "x.hltrace", "--layout", 24))
    assert reference.digest(packets) == expected("halide14/blur_parallel")["access_digest"]
    assert not reference.faults(packets) and len(reference.task_threads(packets)) > 1
    # Random events that use every operation of a batch.
    lines = hlive("dump", "-t", folder / "random.hlive", text=False).stdout
    assert hashlib.sha256(lines).hexdigest() == digest


@pytest.mark.parametrize("case", SERIAL)
def test_a_serial_28_byte_file_gives_the_call_stacks_of_its_twin(case, trace):
    ours = stacks_of_accesses(convert(trace(f"halide14/{case}"), "x.hltrace", "--layout", 24))
    assert sorted(ours) == sorted(stacks_of_accesses(trace(f"halide22/{case}")))


@pytest.mark.parametrize("case", ["blur_parallel", "nested_parallel", "blur_async"])
def test_the_28_byte_layout_gets_no_tasks_and_stays_valid(case, trace):
    packets = reference.read(convert(trace(f"halide22/{case}"), "x.hltrace", "--layout", 28), 28)
    assert reference.digest(packets) == expected(f"halide22/{case}")["access_digest"]
    assert not reference.faults(packets) and not any("task" in p.kind for p in packets)


def as_if_on_eight_cores(packets):
    """A 24-byte trace as an older Halide would write it, with eight tasks at a time taking turns at random."""
    mixed, tasks, choose = [], {}, random.Random(1).choice
    for p, stack in reference.with_stacks(packets):
        if "task" in p.kind:
            continue
        if stack and not p.is_end:
            own = [s for s in stack if s.func == p.func and (p.is_access or s.kind == "begin_realization")]
            p = dataclasses.replace(p, parent=(own or stack[-1:])[0].id)
        if around := [s.id for s in stack if "task" in s.kind]:
            tasks.setdefault(around[-1], []).append(p)
            continue
        while tasks:
            mixed.append(tasks[turn := choose(list(tasks)[:8])].pop(0))
            if not tasks[turn]:
                del tasks[turn]
        mixed.append(p)
    return mixed


@pytest.mark.parametrize("name", ["halide22/blur_parallel", "halide22/harris"])
def test_finely_interleaved_threads_keep_their_realizations_and_edges(name, trace):
    mixed = as_if_on_eight_cores(reference.read(trace(name)))
    save(reference.write(mixed, 28))
    for row in hlive_json("stats", "-t", "x.hltrace"):
        live = peak = 0
        for p in mixed:
            if p.func == row["name"] and "realization" in p.kind:
                live += math.prod(p.coords[1::2]) * (-1 if p.is_end else 1)
                peak = max(peak, live)
        assert row["realizations"] == expected(name)["funcs"][row["name"]]["realizations"]
        assert row["peak_live_points"] == peak
    edges = re.findall(r'"(.*)" -> "([^"]*)"', hlive("dot", "-t", "x.hltrace").stdout)
    assert sorted(map(list, edges)) == expected(name)["edges"]


@pytest.mark.parametrize("header", [24, 28])
def test_wrapped_ids_and_a_nested_run_that_reuses_ids_keep_their_scopes(header):
    def run_of(name, first, inner=()):
        ids = [(first + i + 2**31) % 2**32 - 2**31 for i in range(3)]
        return [
            Packet("begin_pipeline", name, ids[0]),
            Packet("begin_realization", name, ids[1], ids[0]),
            Packet("produce", name, ids[2], ids[1]),
            *inner,
            Packet("store", name, 9, ids[2], (0,), bytes(4)),
            Packet("end_produce", name, 9, ids[2]),
            Packet("end_realization", name, 9, ids[1]),
            Packet("end_pipeline", name, 9, ids[0]),
        ]

    save(reference.write(run_of("outer", 2**31 - 2, run_of("inner", 2**31 - 2)) + run_of("last", -2), header))
    assert [(row["pipeline"], row["name"], row["stores"]) for row in hlive_json("stats", "-t", "x.hltrace")] == [
        (name, name, 1) for name in ("inner", "last", "outer")
    ]
    facts = hlive_json("info", "-t", "x.hltrace")
    assert (facts["runs"], facts["unfinished_runs"], facts["complete"]) == (3, 0, True)


def test_info_counts_threads_and_failed_runs(trace):
    path = trace("halide22/blur_parallel")
    assert hlive_json("info", "-t", path)["threads"] == len(reference.task_threads(reference.read(path))) > 1
    assert "2 (1 unfinished)" in hlive("info", "-t", trace("halide14/failing")).stdout


def test_dump_is_halides_own_text(trace):
    assert hlive("dump", "-t", trace("halide22/diamond")).stdout == (FIXTURES / "halide22/diamond.txt").read_text()


@pytest.mark.parametrize("case", ["nan_inf", "blur_parallel", "tuple"])
def test_dump_prints_floats_vectors_and_tuples_as_halide_does(case, trace):
    printed = run(PROGRAMS / "cases", case, env={"HL_JIT_TARGET": "host-trace_all", "HL_NUM_THREADS": 1})
    ours, halides = dump(trace(f"halide14/{case}")), (printed.stdout + printed.stderr).splitlines()
    assert accesses(ours) == accesses(halides) != []


def test_dump_filters(trace):
    path = convert(trace("halide22/diamond"), "x.hlive")
    lines = dump(path)
    assert dump(path, "--func", "[ab]", "-e", "load,store") == [
        line for line in lines if line.startswith(("Load a", "Load b", "Store a", "Store b"))
    ]
    assert dump(path, "--packets", "10:13", "-n") == [f"{i} {lines[i]}" for i in (10, 11, 12)]
    assert dump(path, "--packets", "7") == [lines[7]] and dump(path, "--packets", "900:") == lines[900:]
    assert "a, b, d" in hlive("dump", "-t", path, "--func", "nope", status=1).stderr
    assert "no Func matches" in hlive("dump", "-t", path, "--func", "nope", "--packets", ":50").stderr
    assert "begin_realization" in hlive("dump", "-t", path, "--event", "nope", status=2).stderr
    assert "FIRST:END" in hlive("dump", "-t", path, "--packets", "9:3", status=2).stderr
    assert f"only {len(lines)} packets" in hlive("dump", "-t", path, "--packets", "5000:", status=1).stderr


def test_odd_names_stay_text():
    name = 'a"$\x1b[2J\n\udcff' + "long" * 20
    packets = in_run(
        Packet("produce", name, 3, 1), *[Packet("store", name + end, 4, 3, (1,), bytes(4)) for end in "aab"]
    )
    save(reference.write(packets))
    shown = 'a"$\\x1b[2J\\x0a\\xff' + "long" * 20
    assert dump("x.hltrace", "-e", "store") == [f"Store {shown}{end}.0(1) = 0" for end in "aab"]
    assert any('a"$\x1b' in e["name"] for e in json.loads(convert("x.hltrace", "x.json").read_text())["traceEvents"])
    assert convert("x.hltrace", "y.hltrace").read_bytes() == reference.write(packets)


@pytest.mark.parametrize(
    "name", ["halide22/blur_parallel", "halide14/blur_parallel", "halide14/blur_async", "halide14/failing"]
)
def test_perfetto_json_has_nested_slices_on_named_threads(name, trace):
    events = json.loads(convert(trace(name), "x.json").read_text())["traceEvents"]
    slices = sorted((e for e in events if e["ph"] == "X"), key=lambda e: (e["ts"], -e["dur"]))
    begins = [p for p in reference.read(trace(name)) if not (p.is_access or p.is_end or p.kind == "tag")]
    assert len({e["args"]["packet"] for e in slices}) >= len(begins) > 0
    ends = {e["tid"]: [] for e in events if e["name"] == "thread_name"}
    assert reference.task_threads(begins) <= set(ends)
    for e in slices:
        around = ends[e["tid"]] = [end for end in ends[e["tid"]] if end > e["ts"]]
        assert all(e["ts"] + e["dur"] <= end for end in around)
        around.append(e["ts"] + e["dur"])
    realized = [e["args"]["bytes"] for e in events if e["ph"] == "C"]
    assert realized[0] == (256 if "failing" in name else 32 * 32 * 2)


def test_perfetto_json_has_marks_gaps_and_times():
    path = FIXTURES / "hlive1/blur_parallel.hlive"
    events = json.loads(convert(path, "x.json").read_text())["traceEvents"]
    (whole,) = [e for e in events if e.get("cat") == "pipeline"]
    assert whole["dur"] == pytest.approx(hlive_json("info", "-t", path)["seconds"] * 1e6)
    path = FIXTURES / "hlive1/random.hlive"
    instants = [e["cat"] for e in json.loads(convert(path, "x.json").read_text())["traceEvents"] if e["ph"] == "i"]
    counts = hlive_json("info", "-t", path)["events"]
    assert (instants.count("mark"), instants.count("gap")) == (counts["mark"], counts["gap"])


def test_an_hltrace_ends_at_the_first_gap():
    path = FIXTURES / "hlive1/random.hlive"
    assert "cannot mark a gap" in hlive("convert", path, "x.hltrace", status=1).stderr
    before = dump(path)[: next(i for i, line in enumerate(dump(path)) if line.startswith("Gap"))]
    assert sum(p.is_access for p in reference.read("x.hltrace", 24)) == len(accesses(before)) > 0


def test_convert_refuses_to_destroy_or_to_guess(trace):
    path = trace("halide22/diamond")
    assert "being read" in hlive("convert", path, path, status=2).stderr
    assert ".hlive, .hltrace or .json" in hlive("convert", path, "x.txt", status=2).stderr
    assert "No such file" in hlive("convert", path, "missing/x.hlive", status=1).stderr
    hlive("convert", save(b"no trace"), path, status=1)
    assert path.read_bytes() == fixture_bytes("halide22/diamond")


@pytest.mark.parametrize("out", ["x.hltrace", "x.hlive", "x.json"])
def test_a_full_disk_is_an_error_and_leaves_a_valid_file(out, trace):
    path = trace("halide22/blur_tiled")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1001, 1001))
    assert f"cannot write {out}" in hlive("convert", path, out, status=1, preexec_fn=limit).stderr
    if out == "x.hltrace":
        kept = reference.read(out)
        assert len(kept) > 10 and kept == reference.read(path)[: len(kept)]
    elif out == "x.hlive":
        assert hlive_json("info", "-t", out)["complete"] is False


@pytest.mark.parametrize("pack, compression", [(bytes, None), (gzip.compress, "gzip"), (zstd, "zstd")])
@pytest.mark.parametrize("version", VERSIONS)
def test_compressed_and_piped_files_are_found_by_themselves(version, pack, compression, trace):
    data, count = fixture_bytes(f"{version}/blur_root"), expected(f"{version}/blur_root")["packets"]
    as_hlive = convert(save(data), "x.hlive").read_bytes()
    for packed, packets in [(pack(data) + pack(data), 2 * count), (pack(as_hlive), count)]:
        for facts in info(packed), hlive_json("info", "-t", "-", input=packed, text=False):
            assert (facts["packets"], facts["complete"], facts["compression"]) == (packets, True, compression)
    facts = info(pack(data)[:-5])
    assert not facts["complete"] and "cut short" in " ".join(facts["warnings"]) and facts["packets"] > count / 2


def test_a_named_pipe_is_read_as_it_comes(spawn):
    os.mkfifo("pipe")
    reader = spawn(HLIVE, "info", "-t", "pipe", "--json")
    data = fixture_bytes("halide14/diamond")
    with open("pipe", "wb", buffering=0) as pipe:
        for start in range(0, len(data), 7):
            pipe.write(data[start : start + 7])
    facts = json.loads(reader.communicate(timeout=60)[0])
    assert (facts["packets"], facts["complete"]) == (expected("halide14/diamond")["packets"], True)


@pytest.mark.parametrize("name", ["x.hltrace", "x.hlive"])
def test_a_growing_file_is_followed_until_its_writer_is_done(name, trace, spawn):
    data = convert(trace("halide22/twice"), name).read_bytes()
    lines = dump(name)
    with open(name, "wb", buffering=0) as file, open("lines", "w") as out:
        file.write(data[:-3])
        assert hlive_json("info", "-t", name)["complete"] is False
        reader = spawn(HLIVE, "dump", "-t", name, "--follow", stdout=out)
        wait_until(lambda: Path("lines").read_text().count("\n") >= len(lines) - 1, "the first part")
        assert reader.poll() is None
        file.write(data[-3:])
    assert (reader.communicate(timeout=60)[1], reader.returncode) == ("", 0)
    assert Path("lines").read_text().splitlines() == lines


@pytest.mark.parametrize("version", VERSIONS)
def test_a_file_cut_anywhere_opens_up_to_its_last_whole_packet(version):
    data = fixture_bytes(f"{version}/types")
    starts = offsets(data)
    for size in [
        *range(1, starts[2] + 2),
        *random.Random(1).sample(range(1, len(data)), 40),
        starts[-2],
        len(data) - 1,
    ]:
        result = hlive("info", "-t", save(data[:size]), "--json")
        facts = json.loads(result.stdout)
        assert (facts["packets"], facts["complete"]) == (sum(end <= size for end in starts[1:]), False), size
        assert "cut short" in result.stderr


@pytest.mark.parametrize("version", VERSIONS)
def test_the_programs_own_text_is_read_past(version, trace):
    data, lines = fixture_bytes(f"{version}/diamond"), dump(trace(f"{version}/diamond"))
    starts = offsets(data)
    for text in b"frame 1 done\n", b"4100\n", b"x" * 300_000:
        for at in 0, starts[1], starts[500], starts[-2], len(data):
            result = hlive("dump", "-t", save(data[:at] + text + data[at:]))
            assert result.stdout.splitlines() == lines
            assert f"damaged at byte {at}: passed over {len(text)} bytes" in result.stderr
    for at in range(starts[500] + 1, starts[500] + 37, 5):
        result = hlive("dump", "-t", save(data[:at] + b"in mid-packet\n" + data[at:]))
        assert result.stdout.splitlines() == lines[:500] + lines[501:]
        assert f"damaged at byte {starts[500]}" in result.stderr
    facts = info(b"".join(data[a:b] + b"hi\n" * (i % 10 == 5) for i, (a, b) in enumerate(zip(starts, starts[1:]))))
    assert (facts["packets"], facts["complete"], len(facts["warnings"])) == (len(lines), False, 11)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("text", [b"0", b"0\n", b"42\n", b"0.5\n", b"time 12\n"])
def test_a_little_text_before_every_other_packet_costs_none(version, text):
    data = fixture_bytes(f"{version}/tuple")
    starts = offsets(data)
    cuts = [*starts[:-2:2], len(data)]
    facts = info(text.join(data[start:end] for start, end in zip(cuts, cuts[1:])))
    assert facts["packets"] == len(starts) - 1 and not facts["complete"]


def test_both_layouts_may_be_appended_to_one_file():
    facts = info(fixture_bytes("halide14/diamond") + fixture_bytes("halide22/diamond"))
    assert (facts["runs"], facts["complete"]) == (2, True)
    assert facts["events"]["load"] == 2 * expected("halide22/diamond")["events"]["load"]


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"", "is empty"),
        (gzip.compress(b""), "is empty"),
        (b"Begin pipeline e.0()\nStore a.0(0, 0) = 0\n", "Halide's text format"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), "PNG picture"),
        (b"\xff\xd8\xff\xe0" + bytes(100), "JPEG picture"),
        (lzma.compress(b"x"), "xz -dc"),
        (b'{"pipelines": []}', "--profile"),
        (b"hello\n", "is text"),
        (random.Random(1).randbytes(100_000), "neither an .hltrace nor an .hlive"),
        (b"\x89HLIVE\r\n" + struct.pack("<II", 3, 0), "needs a newer hlive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_kind_of_file_is_named(data, cause):
    result = hlive("info", "-t", save(data), "--json", status=1)
    assert cause in result.stderr and result.stdout == ""


def test_what_is_no_file_is_named():
    assert "No such file" in hlive("info", "-t", "missing", status=1).stderr
    assert "a folder" in hlive("info", "-t", ".", status=1).stderr
    assert "no packet was found" in hlive("info", "-t", "/dev/zero", status=1).stderr


def test_a_chunk_of_a_later_hlive_is_passed_over():
    data = (FIXTURES / "hlive1/blur_parallel.hlive").read_bytes()
    header = struct.pack("<4sIIIQI", b"\xb7HLC", 99, 4, 4, 0, zlib.crc32(b"news"))
    facts = info(data[:16] + header + struct.pack("<I", zlib.crc32(header)) + b"news" + data[16:])
    assert facts == info(data) and facts["complete"]


def test_limits_are_named():
    store = Packet("store", "f", 3, 1, (0,) * 16, bytes(4))
    assert info(reference.write(in_run(store)))["complete"]
    for packets, limit in [
        ([dataclasses.replace(store, coords=(0,) * 17)], "17 dimensions, and the limit is 16"),
        ([Packet("tag", "f", 3, 1, tag="x" * 2**20)], "the limit is 1048576"),
        ([Packet("produce", "f", i + 1, i) for i in range(1, 20000)], "nested more than 16384 deep"),
    ]:
        assert limit in hlive("info", "-t", save(reference.write(in_run(*packets))), status=1).stderr
