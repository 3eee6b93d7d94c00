"""A reader of .hlive that follows proto/recording/FORMAT.md and shares nothing with hlive's, and enough of a writer to
make files that no program does on demand."""

import struct
import zlib
from dataclasses import dataclass, field

from harness import run

MAGIC = b"\x89HLIVE\r\n"
HEADER = MAGIC + struct.pack("<II", 2, 0)
BLOCK, INDEX = 1, 2
LOAD, STORE, BEGIN_PIPELINE, END_PIPELINE, GAP, NOTE = 0, 1, 8, 9, 13, 15
BEGIN_TASK, END_TASK, PROBE, CODE = 11, 12, 16, 17
BEGINS = (2, 4, 6, 8, 11)
IMPLIED = 1


def wrap(number):
    return (number + 2**31) % 2**32 - 2**31


def spread(number, bits):
    return (number % 2**32 >> 32 - bits) & ~63


class Cursor:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, size):
        self.at += size
        assert self.at <= len(self.data)
        return self.data[self.at - size : self.at]

    def byte(self):
        return self.take(1)[0]

    def varint(self):
        byte = self.byte()
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)

    def signed(self):
        number = self.varint()
        return ~(number >> 1) if number & 1 else number >> 1

    def text(self):
        return self.take(self.varint() + 1)[:-1].decode(errors="surrogateescape")

    def step(self):
        byte = self.take(1)
        return int.from_bytes(self.take(4) if byte == b"\x80" else byte, "little", signed=True)

    def type(self):
        return {"code": self.byte(), "bits": self.byte(), "lanes": self.varint()}


@dataclass
class Chunk:
    offset: int
    type: int
    first_packet: int
    body: bytes
    version: int

    def parts(self):
        """Each as it is stored, with its unpacked size and checksum."""
        body = Cursor(self.body)
        table = list(struct.iter_unpack("<III", body.take(36)))
        return [(body.take(size), unpacked, crc) for size, unpacked, crc in table]

    def unpacked(self):
        if self.version == 1:
            return unzstd(self.body)
        assert all(zlib.crc32(part) == crc for part, _, crc in self.parts())
        return b"".join(part if len(part) == size else unzstd(part) for part, size, _ in self.parts())


def unzstd(frame):
    return run("zstd", "-d", input=frame, text=False).stdout


def chunks(data):
    magic, version, _ = struct.unpack_from("<8sII", data)
    assert magic == MAGIC and version in (1, 2)
    found, at = [], len(HEADER)
    while at < len(data):
        sync, kind, size, _, first, body_crc, header_crc = struct.unpack_from("<4sIIIQII", data, at)
        body = data[at + 32 : at + 32 + size]
        checked = body[:36] if kind == BLOCK and version > 1 else body
        assert (sync, body_crc, header_crc) == (b"\xb7HLC", zlib.crc32(checked), zlib.crc32(data[at : at + 28]))
        found.append(Chunk(at, kind, first, body, version))
        at += 32 + size
    return found


class Block:
    """One block, decoded alone. Its `events` are dicts, and its `scopes` what the next snapshot must say."""

    def __init__(self, chunk):
        block, old = Cursor(chunk.unpacked()), chunk.version == 1
        self.read_snapshot(Cursor(block.take(block.varint())))
        self.first_scopes = dict(self.scopes)
        first, packets, scopes_begun, *sizes = [block.varint() for _ in range(6 if old else 7)]
        assert first == self.packets == chunk.first_packet and scopes_begun == self.serial
        self.code, self.times, *values = columns = [Cursor(block.take(size)) for size in sizes]
        self.columns, self.other_values = {LOAD: values[-1], STORE: values[0]}, values[0] if old else self.code
        self.bits = 18 if old else 19
        self.thread, self.scope, self.id, self.time = 0, None, 0, 0
        self.bounds, self.memory = [[0] * 8 for _ in range(256)], bytearray(2**self.bits + 1024)
        self.sites, self.events, self.groups = [], [], 0
        while self.code.at < sizes[0]:
            self.operate(self.code.byte())
        assert self.packets == first + packets and [column.at for column in columns] == sizes

    def read_snapshot(self, snapshot):
        self.packets, _, self.serial, _ = [snapshot.varint() for _ in range(4)]
        self.names = ["", *(snapshot.text() for _ in range(snapshot.varint()))]
        self.threads = [(0, 0), *((snapshot.signed(), snapshot.signed()) for _ in range(snapshot.varint()))]
        self.notes = [(snapshot.signed(), snapshot.varint(), snapshot.text()) for _ in range(snapshot.varint())]
        snapshot.varint()
        self.scopes = {}  # By slot: (serial, the outer scope's slot, id).
        for _ in range(snapshot.varint()):
            serial, slot, outer, _, _, _, ident, *_, coords = [snapshot.varint() for _ in range(12)]
            snapshot.take(4 * coords)
            for _ in range(snapshot.varint()):
                snapshot.varint(), snapshot.text()
            self.scopes[slot] = (serial, outer - 1 if outer else None, wrap(ident))

    def parent(self):
        back = self.code.varint()
        return wrap(self.id + 1 - (back - 1)) if back else 0 if self.scope is None else self.scopes[self.scope][2]

    def operate(self, op):
        code = self.code
        if op & 0x7F <= 0x70:
            self.access(self.site(op), op & 0x80)
        elif op == 0x71:
            form = code.varint()
            site = {"kind": form & 1, "gathered": form & 2, "flags": code.byte(), "name": code.varint(), **code.type()}
            dims = code.varint()
            site |= {"index": code.signed(), "text": code.text() if form & 4 else ""}
            self.sites = self.sites if len(self.sites) < 2**14 else []
            self.sites.append(site | {"parent": 0, "at": [0] * dims, "strides": [0] * dims})
        elif op == 0x72:
            site = self.sites[code.varint()]
            site["parent"] = self.parent()
        elif op == 0x73:
            site = self.sites[code.varint()]
            site["strides"] = [code.signed() for _ in site["at"]]
        elif op == 0x74:
            self.thread = code.varint()
        elif op == 0x75:
            self.scope = slot - 1 if (slot := code.varint()) else None
        elif op == 0x76:
            self.id += code.signed()
        elif op == 0x77:
            self.other()
        elif op in (0x78, 0x79):
            table, index = self.names if op == 0x78 else self.threads, code.varint()
            table[index : index + 1] = [code.text() if op == 0x78 else (code.signed(), code.signed())]
        elif op == 0x7B:
            self.group(code.varint(), code.varint())
        else:
            assert op == 0x7A
            code.take(code.varint())

    def site(self, op):
        return self.sites[op & 0x7F if op & 0x7F < 0x70 else self.code.byte() + 256 * self.code.byte()]

    def coords(self, site):
        coords = []
        for dim, stride in enumerate(site["strides"]):
            coords.append(wrap(site["at"][dim] + self.code.step()))
            site["at"][dim] = coords[-1]
            for _ in range(1, site["lanes"]):
                coords.append(wrap(coords[-1] + (self.code.step() if site["gathered"] else stride)))
        return tuple(coords)

    def place(self, site, coords, lane, size):
        at = spread((site["name"] + 1024 * site["index"]) * 0x6A09E667, self.bits)
        for dim, coord in enumerate(coords[lane :: site["lanes"]]):
            at += coord * (spread(dim * dim * 0x9E3779B1, self.bits) if dim else (site["bits"] + 7) // 8)
        return slice(at % 2**self.bits, at % 2**self.bits + size)

    def access(self, site, remembered):
        coords, size = self.coords(site), (site["bits"] + 7) // 8 * site["lanes"]
        place = self.place(site, coords, 0, size)
        value = bytes(self.memory[place]) if remembered else self.columns[site["kind"]].take(size)
        if size <= 1024:
            self.memory[place] = value
        self.emit(site | {"coords": coords, "value": value})

    def group(self, spans, rounds):
        self.groups += 1
        for accesses in zip(*[self.span(rounds) for _ in range(spans)]):
            for access in accesses:
                self.emit(access)

    def span(self, rounds):
        while (op := self.code.byte()) in (0x71, 0x72, 0x73):
            self.operate(op)
        site = self.site(op)
        lanes, size, column = site["lanes"], (site["bits"] + 7) // 8, self.columns[site["kind"]]
        coords = [self.coords(site) for _ in range(rounds if op & 0x80 else 1)]
        steps = [] if op & 0x80 else [self.code.step() for _ in site["at"]]
        while len(coords) < rounds:
            coords.append(tuple(wrap(coord + steps[i // lanes]) for i, coord in enumerate(coords[-1])))
        places = [self.place(site, listed, lane, size) for listed in coords for lane in range(lanes)]
        values = [bytes(self.memory[place]) for place in places]
        done = column.varint() if site["kind"] == LOAD else 0
        if done > len(places):
            stores = self.columns[STORE]
            carried = Cursor(stores.data[stores.at + done - len(places) - 1 :])
            values = [(column if i < lanes else carried).take(size) for i in range(len(places))]
        while done < len(places):
            for _ in range(column.varint() if site["kind"] == LOAD else len(places)):
                values[done] = self.memory[places[done]] = column.take(size)
                done += 1
            done += column.varint() if done < len(places) else 0
        return [
            site | {"coords": coords[r], "value": b"".join(values[r * lanes : (r + 1) * lanes])} for r in range(rounds)
        ]

    def other(self):
        code = self.code
        kind, flags, has, name = code.varint(), code.byte(), code.varint(), code.varint()
        event = {"kind": kind, "flags": flags, "name": name, "parent": self.parent(), "coords": ()}
        row = self.bounds[(7 * name + kind // 2) % 256]
        for i in range(code.varint()):
            row[i % 8] = wrap(row[i % 8] + code.step())
            event["coords"] += (row[i % 8],)
        event |= code.type() if has & 1 else {"code": 0, "bits": 0, "lanes": 0}
        event["index"] = code.signed() if has & 2 else 0
        event["text"] = code.text() if has & 4 else ""
        event["count"] = code.varint() if has & 8 else 0
        event["value"] = self.other_values.take(event["lanes"] * ((event["bits"] + 7) // 8) if has & 16 else 0)
        self.time += self.times.signed() if has & 32 else 0
        self.emit(event | {"time": self.time if has & 32 else 0})
        if kind in BEGINS:
            self.serial += 1
            slot = min(set(range(len(self.scopes) + 1)) - set(self.scopes))
            self.scopes[slot], self.scope = (self.serial, self.scope, wrap(self.id)), slot
        elif kind - 1 in BEGINS and self.scope is not None:
            closed, self.scope = {self.scope}, self.scopes[self.scope][1]
            while closed:
                self.scopes = {slot: scope for slot, scope in self.scopes.items() if slot not in closed}
                closed = {slot for slot, scope in self.scopes.items() if scope[1] in closed}

    def emit(self, event):
        self.id += 1
        event["is_packet"] = event["kind"] <= 12 and not event["flags"] & IMPLIED
        self.packets += event["is_packet"]
        where = {
            "thread": self.threads[self.thread],
            "scope": None if self.scope is None else self.scopes[self.scope][2],
        }
        self.events.append(event | {"id": wrap(self.id), "func": self.names[event["name"]], **where})


def read(data):
    """Every event, having checked the snapshots and the index against the blocks before them."""
    *found, index = chunks(data)
    blocks = [Block(chunk) for chunk in found]
    assert all(a.scopes == b.first_scopes for a, b in zip(blocks, blocks[1:]))
    *entries, packets, offset = struct.unpack(f"<{len(index.body) // 8}Q", index.body)
    assert (index.type, packets, offset) == (INDEX, blocks[-1].packets, index.offset)
    assert list(zip(entries[::3], entries[1::3])) == [(chunk.offset, chunk.first_packet) for chunk in found]
    return [event for block in blocks for event in block.events]


def probes(events):
    """Those events, with the fields of a probe."""
    found = []
    for event in (event for event in events if event["kind"] == PROBE):
        caller, size, duration = struct.unpack("<3Q", struct.pack("<6i", *(*event["coords"], *[0] * 6)[:6]))
        found.append(event | {"probe": event["index"], "address": event["count"]})
        found[-1] |= {"caller": caller, "bytes": size, "duration": duration}
    return found


def codes(events):
    """The complete codes by id, each as its sections' texts by number."""
    complete, pieces, current = {}, {}, None
    for event in (event for event in events if event["kind"] == CODE):
        if event["index"] == 1:
            pieces, current = {}, event["count"]
        if event["count"] == current and event["index"]:
            pieces[event["index"]] = pieces.get(event["index"], "") + event["text"]
        elif event["count"] == current:
            complete.setdefault(current, pieces)
    return complete


def varints(*numbers):
    return b"".join(bytes([n]) if n < 128 else bytes([n % 128 + 128]) + varints(n >> 7) for n in numbers)


def counted(text):
    return varints(len(text.encode())) + text.encode() + b"\0"


def chunk(kind, body, unpacked_size, first_packet, checked=None):
    crc = zlib.crc32(body[:checked])
    header = struct.pack("<4sIIIQI", b"\xb7HLC", kind, len(body), unpacked_size, first_packet, crc)
    return header + struct.pack("<I", zlib.crc32(header)) + body


@dataclass
class Writer:
    """A file of one block."""

    names: list = field(default_factory=lambda: [""])
    code: bytes = b""
    values: bytes = b""
    packets: int = 0
    sites: int = 0

    def name(self, text):
        self.names += [] if text in self.names else [text]
        return self.names.index(text)

    def event(self, kind, name="", flags=0, count=0, text=""):
        self.code += b"\x77" + varints(kind) + bytes([flags]) + varints(4 | 8, self.name(name), 0, 0)
        self.code += counted(text) + varints(count)
        self.packets += kind <= 12 and not flags & IMPLIED

    def store(self, func, flags=0):
        """Of the uint8 7, at 0."""
        self.code += b"\x71\x01" + bytes([flags]) + varints(self.name(func), 1, 8, 1, 1, 0, self.sites, 0)
        self.values, self.sites, self.packets = self.values + b"\x07", self.sites + 1, self.packets + 1

    def bytes(self, extra=b""):
        """`extra` goes after the snapshot and after the batch."""
        names = b"".join(counted(name) for name in self.names[1:])
        snapshot = varints(0, 0, 0, 0, len(self.names) - 1) + names + varints(0, 0, 0, 0) + extra
        batch = varints(0, self.packets, 0, len(self.code), 0, len(self.values), 0) + self.code
        parts = [varints(len(snapshot)) + snapshot + batch, self.values, extra]
        table = b"".join(struct.pack("<III", len(part), len(part), zlib.crc32(part)) for part in parts)
        start = HEADER + chunk(BLOCK, table + b"".join(parts), sum(map(len, parts)), 0, checked=len(table))
        return start + chunk(INDEX, struct.pack("<5Q", len(HEADER), 0, 0, self.packets, len(start)), 40, self.packets)
