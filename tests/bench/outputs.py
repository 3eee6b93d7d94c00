"""Whether this build's commands give what the baseline's do, byte for byte."""

import json
import lzma
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from baseline import TOP, baseline
from measure import HLIVE, require

MODES = "grayscale rgb store-frequency load-frequency redundant-stores reuse-distance thread-coverage unused"
COMMANDS = [
    "list -t IN",
    "stats -t IN",
    "stats -t IN --json --ranges",
    "stats -t IN --json --run 1",
    "info -t IN --json",
    "dot -t IN",
    "dump -t IN --numbers",
    *(f"snapshot -t IN -m {mode} out/" for mode in MODES.split()),
    "snapshot -t IN -i 1001 out/",
    "report -t IN --json",
    "convert IN out/a.hltrace --layout 24",
    "convert IN out/a.hltrace --layout 28",
    "convert IN out/a.json",
]

traces = TOP / "tests" / "fixtures"

Outcome = dict[str, bytes]


def outcome(hlive: Path, command: str, path: Path) -> Outcome:
    """All that a command prints and writes. It runs beside its input, whose name it may print."""
    out = path.with_name("out")
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    done = subprocess.run([hlive, *command.replace("IN", path.name).split()], cwd=path.parent, capture_output=True)
    written = {file.name: file.read_bytes() for file in out.iterdir()}
    return {"status": b"%d" % done.returncode, "stdout": done.stdout, "stderr": done.stderr, **written}


def json_differences(old: Any, new: Any, field: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from json_differences(old.get(key, "(absent)"), new.get(key, "(absent)"), f"{field}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new):
            yield from json_differences(*pair, f"{field}[]")
    elif old != new:
        yield field, f"{old!r:.200} -> {new!r:.200}"


def differences(old: Outcome, new: Outcome) -> Iterator[tuple[str, str]]:
    """Where two outcomes differ, as a JSON field or a stream, and how."""
    for part in old | new:
        before, after = old.get(part, b"(absent)"), new.get(part, b"(absent)")
        if before == after:
            continue
        try:
            fields = list(json_differences(json.loads(before), json.loads(after), f"{part} "))
        except ValueError:
            fields = []
        if not fields:
            a, b = next(pair for pair in zip_longest(before.split(b"\n"), after.split(b"\n")) if pair[0] != pair[1])
            fields = [("an .npy" if part.endswith(".npy") else part, f"{a!r:.200} -> {b!r:.200}")]
        yield from fields


def outcomes(trace: Path, theirs: Path) -> Iterator[tuple[str, str, Outcome, Outcome]]:
    """Each command's, on the trace, on each build's own .hlive of it, and on the baseline's .hlive."""
    Path("new").mkdir(exist_ok=True)
    plain, recorded = Path(trace.name.removesuffix(".xz")), Path("converted.hlive")
    plain.write_bytes(lzma.decompress(trace.read_bytes()) if trace.suffix == ".xz" else trace.read_bytes())
    shutil.copy(plain, "new")
    convert = f"convert IN {recorded}"
    yield "read directly", convert, outcome(theirs, convert, plain), outcome(HLIVE, convert, "new" / plain)
    for command in COMMANDS:
        yield "read directly", command, outcome(theirs, command, plain), outcome(HLIVE, command, plain)
        old = outcome(theirs, command, recorded)
        yield "each build's .hlive", command, old, outcome(HLIVE, command, "new" / recorded)
        yield "the baseline's .hlive", command, old, outcome(HLIVE, command, recorded)
    for path in (plain, recorded, "new" / plain, "new" / recorded):
        path.unlink(missing_ok=True)


def compare() -> None:
    """Each command's output against the baseline's, for every recording under --traces (by default the fixtures)."""
    theirs = baseline() / "hlive"
    paths = sorted(path for path in traces.rglob("*") if {".hltrace", ".hlive"} & set(path.suffixes))
    require(bool(paths), f"{traces} holds recordings")
    found: dict[str, dict[str, str]] = defaultdict(dict)
    count = 0
    for path in paths:
        for way, command, old, new in outcomes(path, theirs):
            count += 1
            for place, change in differences(old, new):
                found[f"{command}: {place}"].setdefault(f"{path.relative_to(traces)}, {way}", change)
    for place, cases in found.items():
        print(f"  {place} differs in {len(cases)} cases, such as")
        for case, change in list(cases.items())[:2]:
            print(f"      {case}: {change}")
    print(f"  {count} comparisons on {len(paths)} recordings")
    require(not found, "no output differs")
