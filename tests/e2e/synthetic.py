"""Small traces written packet by packet, for what no fixture shows."""

import struct
from contextlib import contextmanager
from pathlib import Path

import reference
from reference import Packet

TYPES = {"b": (0, 8), "h": (0, 16), "i": (0, 32), "q": (0, 64), "B": (1, 8), "H": (1, 16), "I": (1, 32), "Q": (1, 64),
         "e": (2, 16), "f": (2, 32), "d": (2, 64)}  # fmt: skip
ENDS = {"begin_pipeline": "end_pipeline", "begin_realization": "end_realization", "produce": "end_produce",
        "consume": "end_consume", "begin_parallel_task": "end_parallel_task"}  # fmt: skip


class Trace:
    """One thread's packets, with parents that follow the call stack."""

    def __init__(self):
        self.packets, self.stack = [], [0]

    def add(self, kind, func, **fields):
        self.packets.append(Packet(kind, func, id=len(self.packets) + 1, parent=self.stack[-1], **fields))

    @contextmanager
    def scope(self, kind, func, coords=(), thread=0):
        self.add(kind, func, coords=coords, thread=thread)
        self.stack.append(self.packets[-1].id)
        yield
        self.add(ENDS[kind], func, coords=coords)
        self.stack.pop()

    def run(self, pipeline="p"):
        return self.scope("begin_pipeline", pipeline)

    def access(self, kind, func, points, values, letter="i", index=0):
        """`points` has each lane's coordinates, and `letter` is the type as `struct` spells it."""
        code, bits = TYPES[letter]
        coords = tuple(coord for axis in zip(*points) for coord in axis)
        value = struct.pack(f"<{len(values)}{letter}", *values)
        self.add(kind, func, coords=coords, value=value, code=code, bits=bits, lanes=len(values), index=index)

    def store(self, func, point, value=0, **options):
        self.access("store", func, [point], [value], **options)

    def load(self, func, point, value=0, **options):
        self.access("load", func, [point], [value], **options)

    def save(self, path="made.hltrace", header=24):
        Path(path).write_bytes(reference.write(self.packets, header))
        return path
