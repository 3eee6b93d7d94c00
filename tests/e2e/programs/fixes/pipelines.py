"""Small pipelines with every kind of Func that the schedule model knows, and a way to try fixes on them.

pipelines.py run      runs each, and prints the shapes of its buffers
pipelines.py try      reads lines of JSON {pipeline, python}, and prints for each what came of it
"""

import json
import os
import signal
import sys
import types

import halide as hl
import numpy as np

IS_14 = not hasattr(hl.Buffer, "reverse_axes")
x, y, c, xo, yo, xi, yi = (hl.Var(name) for name in ["x", "y", "c", "xo", "yo", "xi", "yi"])
random = np.random.default_rng(1)
SHAPES = {}


def buffer_of(array, name):
    """Axis 0 is x on every Halide."""
    return hl.Buffer(array, name) if IS_14 else hl.Buffer(array, name, False)


def image(name, *shape):
    SHAPES[name] = shape
    param = hl.ImageParam(hl.Int(32), len(shape), name)
    param.set(buffer_of(np.asfortranarray(random.integers(0, 256, shape, dtype=np.int32)), f"{name}_data").copy())
    return param


def funcs(names):
    return [hl.Func(name) for name in names.split()]


def stencil():
    """The input is exactly as large as is needed, so any overrun fails."""
    src = image("src", 41, 26)
    across, down, blur = funcs("across down blur")
    across[x, y] = src[x, y] + src[x + 1, y] + src[x + 2, y]
    down[x, y] = across[x, y] + across[x, y + 1] + across[x, y + 2]
    blur[x, y] = down[x, y] - down[x + 2, y] + across[x + 1, y + 1]
    return locals(), blur, (37, 24)


def strips():
    rows = image("rows", 32, 45)
    tone, lines, framed = funcs("tone lines framed")
    tone[x, y] = rows[x, y] * rows[x, y]
    lines[x, y] = tone[x, y] + tone[x, y + 2]
    framed[x, y] = lines[x, y] + lines[x, y + 3]
    framed.split(y, yo, yi, 8).parallel(yo).vectorize(x, 8)
    lines.store_at(framed, yo).compute_at(framed, yi).vectorize(x, 8)
    tone.compute_at(framed, yo).vectorize(x, 4)
    return locals(), framed, (32, 40)


def matmul():
    a, b = image("a", 18, 16), image("b", 24, 18)
    prod, scaled = funcs("prod scaled")
    k = hl.RDom([(0, a.width())], "k")
    prod[x, y] = 0
    prod[x, y] += a[k.x, y] * b[x, k.x]
    scaled[x, y] = prod[x, y] * 2
    return locals(), scaled, (24, 16)


def histogram():
    photo = image("photo", 20, 13)
    level, counts, running, equalized = funcs("level counts running equalized")
    r, i = hl.RDom([(0, 20), (0, 13)], "r"), hl.RDom([(1, 31)], "i")
    level[x, y] = hl.clamp(photo[x, y] / 8, 0, 31)
    counts[x] = 0
    counts[level[r.x, r.y]] += 1
    running[x] = counts[x]
    running[i.x] = running[i.x - 1] / 2 + counts[i.x]
    equalized[x, y] = running[level[x, y]]
    counts.compute_root()
    running.compute_root()
    return locals(), equalized, (20, 13)


def pyramid():
    """Two of its Funcs have one name, and one has none."""
    colour = image("colour", 22, 14, 3)
    edge = hl.BoundaryConditions.repeat_edge(colour)
    levels = [edge]
    for _ in range(2):
        half = hl.Func("half")
        half[x, y, c] = levels[-1][2 * x - 1, 2 * y, c] + levels[-1][2 * x + 1, 2 * y + 1, c]
        levels.append(half.compute_root())
    up, detail = hl.Func(), hl.Func("detail")
    up[x, y, c] = levels[2][x / 2, y / 2, c] + levels[1][x, y, c]
    detail[x, y, c] = hl.select(c == 0, up[x / 2, y / 2, c], edge[x, y, 2 - c])
    return {"detail": detail}, detail, (22, 14, 3)


def reductions():
    field = buffer_of(np.asfortranarray(random.integers(0, 256, (21, 14), dtype=np.int32)), "field")
    SHAPES["field"] = (21, 14)
    w = hl.RDom([(0, 5), (0, 3)], "w")
    line = hl.RDom([(0, 6)], "line")
    w.where(w.x + w.y < 6)
    peak, least = funcs("peak least")
    least[x, y] = (256, 0)
    old, new = least[x, y], field[x + line.x, y]
    least[x, y] = (hl.min(old[0], new), hl.select(old[0] < new, old[1], line.x))
    best = hl.argmax(field[x + line.x, y])
    window = hl.sum(field[x + w.x, y + w.y], "window")
    peak[x, y] = window + hl.maximum(field[x + line.x, y]) + best[0] + least[x, y][1]
    return {"peak": peak, "least": least, "kept": field}, peak, (16, 12)


def updated():
    """An output with updates, a Tuple, a wrapper, bounds and a fuse."""
    grid = image("grid", 16, 10, 3)
    pair, total = funcs("pair total")
    s = hl.RDom([(0, 10)], "s")
    pair[x, y, c] = (grid[x, y, c], grid[x, y, c] + 1)
    total[x, c] = 1
    total[x, c] = hl.max(total[x, c], pair[x, s.x, c][0])
    total[x, c] -= pair[x, s.x, c][1]
    total[0, c] = total[1, c]
    total.bound(c, 0, 3).reorder(c, x).unroll(c)
    pair.compute_root().fuse(x, y, xo).reorder_storage(c, x, y)
    pair.in_(total).compute_root()
    return locals(), total, (16, 3)


def shared():
    """A specialization, compute_with, and names that are no identifiers."""
    plane = image("plane", 18, 12)
    gain = hl.Param(hl.Int(32), "gain", 3)
    first, second, odd, both = hl.Func("first"), hl.Func("second"), hl.Func("an odd%name"), hl.Func("both")
    v = hl.Var("lambda")
    odd[v, y] = plane[v, y] * gain
    first[x, y] = odd[x, y] + 1
    second[x, y] = odd[x + 1, y] - 1
    both[x, y] = first[x, y] * second[x, y] + odd[x + 2, y]
    first.compute_root()
    second.compute_root().compute_with(hl.LoopLevel(first, y, 0))
    both.specialize(gain == 1).split(y, yo, yi, 4)
    return {"first": first, "second": second, "both": both, "plane": plane}, both, (16, 12)


def external():
    """It is only compiled, so any function that the JIT can find will do."""
    taken, table = image("taken", 8, 8), buffer_of(np.zeros((2, 2, 2), np.uint8), "table")
    fed, outside, last = funcs("fed outside last")
    fed[x, y] = x + y
    arguments = [hl.ExternFuncArgument(argument) for argument in (fed, taken, table, hl.Expr(7))]
    outside.define_extern("labs", arguments, hl.Int(32), 2)
    last[x, y] = outside[x, y] + outside[x, y + 1]
    fed.compute_root()
    outside.compute_at(last, y)
    return last


def realize(output, shape):
    result = np.zeros(shape, np.int32, order="F")
    output.realize(buffer_of(result, "result"))
    return result


def try_fix(pipeline, python, expected):
    """In a child, so that each fix starts from the program's own schedule."""
    names, output, shape = pipeline
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        variables = {**globals(), **names}
        # As in a program, only Funcs, Vars and inputs are there to be used.
        variables = {k: v for k, v in variables.items() if not isinstance(v, hl.RDom | types.FunctionType)}
        try:
            exec(python, variables)
            verdict = "same" if np.array_equal(realize(hl.Pipeline(output), shape), expected) else "differs"
        except Exception as error:
            verdict = f"{type(error).__name__}: {error}"[:600]
        os.write(writer, verdict.encode())
        os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        verdict = pipe.read()
    status = os.waitpid(child, 0)[1]
    return signal.Signals(os.WTERMSIG(status)).name if os.WIFSIGNALED(status) else verdict


def main():
    makers = [stencil, strips, matmul, histogram, pyramid, reductions, updated, shared]
    pipelines = {output.name(): (names, output, shape) for names, output, shape in (make() for make in makers)}
    if sys.argv[1] == "run":
        for name, (_, output, shape) in pipelines.items():
            realize(output, shape)
            SHAPES[name] = shape
        external().compile_jit()
        print(json.dumps({"pipelines": list(pipelines), "shapes": SHAPES}))
        return
    os.environ["HL_NUM_THREADS"] = "1"  # A forked child would have a pool with no threads.
    expected = {}
    for request in map(json.loads, sys.stdin):
        name = request["pipeline"]
        if name not in expected:
            expected[name] = realize(hl.Pipeline(pipelines[name][1]), pipelines[name][2])
        print(json.dumps(try_fix(pipelines[name], request["python"], expected[name])), flush=True)


main()
