"""A plain reader and writer of .hltrace files that shares nothing with hlive's, as the tests' second opinion."""

import hashlib
import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

KINDS = [
    "load", "store", "begin_realization", "end_realization", "produce", "end_produce", "consume", "end_consume",
    "begin_pipeline", "end_pipeline", "tag", "begin_parallel_task", "end_parallel_task",
]  # fmt: skip


@dataclass(slots=True)
class Packet:
    kind: str
    func: str
    id: int = 0
    parent: int = 0
    coords: tuple = ()
    value: bytes = b""
    code: int = 0
    bits: int = 32
    lanes: int = 1
    index: int = 0
    thread: int = 0
    tag: str = ""

    @property
    def is_access(self):
        return self.kind in ("load", "store")

    @property
    def is_end(self):
        return self.kind.startswith("end_")

    def by_lane(self):
        """(coordinates, value bytes) of each lane."""
        size = len(self.value) // self.lanes
        return [(self.coords[i :: self.lanes], self.value[i * size : (i + 1) * size]) for i in range(self.lanes)]


def layout(data):
    """24 or 28, for a trace that starts with begin_pipeline."""
    return 24 if struct.unpack_from("<i", data, 4)[0] == 8 and struct.unpack_from("<i", data, 12)[0] != 8 else 28


def read(source, header=None):
    """The packets of a path or of bytes, which must be whole."""
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    header = header or (data and layout(data))
    packets, start = [], 0
    while start < len(data):
        if header == 28:
            size, ident, code, bits, lanes, kind, parent, index, count = struct.unpack_from("<IiBBHiiii", data, start)
            thread = 0
        else:
            size, kind, parent, ident, thread, count = struct.unpack_from("<Iiiiii", data, start)
            code, bits, lanes, index = 0, 0, 0, 0
            if kind < 2:
                code, bits, lanes = struct.unpack_from("<BBH", data, start + 16)
                ident, index, thread = 0, ident, 0
        assert header <= size <= len(data) - start and size % 4 == 0, f"bad packet size at byte {start}"
        value_at = start + header + 4 * count
        names_at = value_at + lanes * ((bits + 7) // 8)
        func, tag, _ = data[names_at : start + size].decode(errors="surrogateescape").split("\0", 2)
        coords = struct.unpack_from(f"<{count}i", data, start + header)
        value = data[value_at:names_at]
        packets.append(Packet(KINDS[kind], func, ident, parent, coords, value, code, bits, lanes, index, thread, tag))
        start += size
    return packets


def write(packets, header=24):
    """The bytes of a trace of these packets."""
    out = bytearray()
    for p in packets:
        kind, type_word = KINDS.index(p.kind), p.code | p.bits << 8 | p.lanes << 16
        value = p.value.ljust(p.lanes * ((p.bits + 7) // 8), b"\0") if p.is_access or header == 28 else b""
        names = f"{p.func}\0{p.tag}\0".encode(errors="surrogateescape")
        body = struct.pack(f"<{len(p.coords)}i", *p.coords) + value + names
        body += bytes(-len(body) % 4)
        if header == 28:
            words = [p.id, type_word, kind, p.parent, p.index]
        else:
            words = [kind, p.parent, *([p.index, type_word] if p.is_access else [p.id, p.thread])]
        words = [header + len(body), *words, len(p.coords)]
        out += struct.pack(f"<{len(words)}I", *(word % 2**32 for word in words)) + body
    return bytes(out)


def counts(packets):
    """Packets by kind, as `events` in a fixture's answers."""
    return dict(Counter(p.kind for p in packets))


def digest(packets):
    """A fixture's `access_digest`: a sum over the loads and stores, so their order does not matter."""
    total = 0
    for p in packets:
        if p.is_access:
            text = repr((p.kind, p.func, p.index, p.code, p.bits, p.coords, p.value))
            total += int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")
    return format(total % 2**64, "016x")


def with_stacks(packets):
    """Each packet with the begin packets that its parent ids lead to, innermost first."""
    stacks = {}
    for p in packets:
        stack = stacks.get(p.parent, ())
        if not (p.is_access or p.is_end):
            stacks[p.id] = (p, *stack)
        yield p, stack


def edges(packets):
    """The dataflow of a 24-byte trace, as `edges` in a fixture's answers."""
    found, loaded = set(), {}
    for p, stack in with_stacks(packets):
        if p.kind == "load":
            loaded.setdefault(p.parent, set()).add(p.func)
        elif p.kind == "store" or p.is_end:
            consumer = p.func if p.kind == "store" else next((s.func for s in stack if s.kind == "produce"), None)
            found |= {(source, consumer) for source in loaded.pop(p.parent, ()) if consumer not in (None, source)}
    return [list(edge) for edge in sorted(found)]


def task_threads(packets):
    """The threads that ran a task in a 24-byte trace."""
    return {p.thread for p in packets if p.kind == "begin_parallel_task"}


def faults(packets):
    """Breaches of causal order: a parent that is not open, or a value that is loaded before it is first stored."""
    found, opened, first_kind = [], {0}, {}
    for number, p in enumerate(packets):
        if p.parent not in opened:
            found.append(f"packet {number}: the parent of {p.kind} {p.func}, {p.parent}, is not open")
        if p.is_access:
            for lane in p.by_lane():
                key = (p.func, p.index, *lane)
                if first_kind.setdefault(key, p.kind) != p.kind and p.kind == "store":
                    found.append(f"packet {number}: {p.func}{lane[0]} was loaded before this store")
                    first_kind[key] = "store"
        elif p.is_end:
            opened -= {p.parent} - {0}
        elif p.kind != "tag":
            opened.add(p.id)
    return found
