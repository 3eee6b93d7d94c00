"""The tests' own reader is held to the answers that came with the fixtures."""

import pytest
import reference
from harness import expected, fixture_bytes


@pytest.mark.parametrize("version", ["halide14", "halide22"])
@pytest.mark.parametrize("case", ["blur_parallel", "diamond", "tuple", "appended"])
def test_reads_the_known_answers(version, case):
    known = expected(f"{version}/{case}")
    packets = reference.read(fixture_bytes(f"{version}/{case}"))
    assert reference.digest(packets) == known["access_digest"]
    assert reference.counts(packets) == known["events"]
    assert known["edges"] is None or reference.edges(packets) == known["edges"]
    assert reference.faults(packets) == []
    assert reference.read(reference.write(packets, known["header_bytes"])) == packets


def test_notices_disorder():
    packets = reference.read(fixture_bytes("halide22/diamond"))
    store = next(p for p in packets if p.kind == "store")
    packets.remove(store)
    faults = reference.faults([*packets, store])
    assert "is not open" in faults[0] and "loaded before this store" in faults[1]
