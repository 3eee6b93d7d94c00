"""Pipelines with one fault each in a stage's loops, and some with none.

    loops.py [--seconds S] [--paste FOLDER] NAME...

Each runs for S seconds, and at least three times. FOLDER/NAME, if there is one, has statements to run after its
schedule. It prints each one's least time and the sum of its output, as JSON.
"""

import argparse
import json
import time
from pathlib import Path

import halide as hl
import numpy as np

x, y, c, xo, xi, yo, yi = (hl.Var(name) for name in ["x", "y", "c", "xo", "xi", "yo", "yi"])
F32, U8 = hl.Float(32), hl.UInt(8)
LANES = hl.get_jit_target_from_environment().natural_vector_size(F32)
N = 1024
CASES = {}


def case(define):
    """`define` takes the output Func, and returns its own variables, among them the `result` buffer."""
    CASES[define.__name__] = define
    return define


def image(name, element, *extents, buffer=None):
    buffer = buffer or hl.Buffer(element, list(extents))
    view = np.asarray(buffer)
    view[...] = np.random.default_rng(1).integers(1, 9, view.shape)
    param = hl.ImageParam(element, buffer.dimensions(), name)
    param.set(buffer)
    return param


def interleave(*buffers, stride=3):
    for buffer in buffers:
        buffer.dim(0).set_stride(stride)
        buffer.dim(2).set_stride(1)


@case
def columns_first(out):
    src, result = image("src", F32, N, N), hl.Buffer(F32, [N, N])
    out[x, y] = src[x, y] * 2 + 1
    out.reorder(y, x).parallel(x)
    return locals()


@case
def vectors_down_columns(out):
    src, result = image("src", F32, N, N), hl.Buffer(F32, [N, N])
    out[x, y] = src[x, y] * 2 + 1
    out.split(y, yo, yi, LANES).reorder(yi, x, yo).vectorize(yi).parallel(yo)
    return locals()


@case
def strips_of_columns(out):
    src, result = image("src", F32, 2 * N, 2 * N), hl.Buffer(F32, [2 * N, 2 * N])
    out[x, y] = src[x, y] * 2 + 1
    out.split(x, xo, xi, LANES).reorder(xi, y, xo).vectorize(xi).parallel(xo)
    return locals()


@case
def transposed(out):
    src, result = image("src", F32, N, N), hl.Buffer(F32, [N, N])
    out[x, y] = src[y, x] + 1
    out.vectorize(x, LANES).parallel(y)
    return locals()


@case
def column_sums(out):
    src, result, r = image("src", F32, N, N), hl.Buffer(F32, [N]), hl.RDom([(0, N)], "r")
    out[x] = 0.0
    out[x] += src[x, r.x]
    return locals()


@case
def wrong_axis(out):
    src, result, rows = image("src", F32, N, N), hl.Buffer(F32, [N, N]), hl.Func("rows")
    edge = hl.BoundaryConditions.repeat_edge(src)
    rows[x, y] = edge[x, y] + edge[x, y + 1]
    out[x, y] = rows[x, y] + rows[x + 2, y]
    out.split(y, yo, yi, 8).parallel(yo).vectorize(x, LANES)
    rows.compute_at(out, yi).vectorize(y, 8)
    return locals()


@case
def planes_of_pixels(out):
    src = image("src", U8, buffer=hl.Buffer.make_interleaved(U8, N, N, 3))
    result = hl.Buffer.make_interleaved(U8, N, N, 3)
    out[x, y, c] = src[x, y, c] / 2 + 3
    interleave(src, out.output_buffer())
    out.vectorize(x, 4 * LANES).parallel(y)
    return locals()


@case
def three_planes(out):
    variables = planes_of_pixels(out)
    out.output_buffer().dim(2).set_bounds(0, 3)
    return variables


@case
def stored_sideways(out):
    src, result, half = image("src", F32, N, N + 1), hl.Buffer(F32, [N, N]), hl.Func("half")
    half[x, y] = src[x, y] / 2
    out[x, y] = half[x, y] + half[x, y + 1]
    out.split(y, yo, yi, 32).parallel(yo).vectorize(x, LANES)
    half.compute_at(out, yo).reorder_storage(y, x).vectorize(x, LANES)
    return locals()


@case
def untold_interleaving(out):
    src, result = image("src", U8, buffer=hl.Buffer.make_interleaved(U8, N, 256, 3)), hl.Buffer(U8, [N, 256])
    out[x, y] = hl.max(*[src[x, y, i] for i in range(3)])
    interleave(src, stride=hl.Expr())
    out.vectorize(x, 2 * LANES)
    return locals()


@case
def vectors_of_channels(out):
    src = image("src", U8, buffer=hl.Buffer.make_interleaved(U8, N, 256, 4))
    result = hl.Buffer.make_interleaved(U8, N, 256, 4)
    out[x, y, c] = src[x, y, c] / 2 + 3
    interleave(src, out.output_buffer(), stride=4)
    out.bound(c, 0, 4).reorder(c, x, y).vectorize(c)
    return locals()


@case
def table_lookup(out):
    src, table, result = image("src", U8, N, 256), image("table", F32, 256), hl.Buffer(F32, [N, 256])
    out[x, y] = table[hl.i32(src[x, y])]
    out.vectorize(x, LANES)
    return locals()


@case
def untold_stride(out):
    src, result = image("src", F32, N, 64), hl.Buffer(F32, [N, 64])
    out[x, y] = src[x, y] * 2
    src.dim(0).set_stride(hl.Expr())
    out.vectorize(x, LANES)
    return locals()


@case
def mirrored_by_hand(out):
    src, result, edge = image("src", F32, N, 256), hl.Buffer(F32, [N, 256]), hl.Func("edge")
    edge[x, y] = src[hl.min(hl.i32(hl.abs(x)), N - 1), hl.clamp(y, 0, 255)]
    out[x, y] = sum(edge[x + i, y + j] for i in (-1, 0, 1) for j in (-1, 0, 1))
    out.split(y, yo, yi, 16).parallel(yo).vectorize(x, LANES)
    return locals()


@case
def vectors_across_sums(out):
    src, result, r = image("src", F32, N, 256), hl.Buffer(F32, [256]), hl.RDom([(0, N)], "r")
    out[y] = 0.0
    out[y] += src[r.x, y]
    out.update(0).vectorize(y, LANES)
    return locals()


@case
def inline_row_sums(out):
    src, result, r = image("src", F32, N, 256), hl.Buffer(F32, [256]), hl.RDom([(0, N)], "r")
    out[y] = hl.sum(src[r.x, y]) / N
    return locals()


@case
def forgotten_update(out):
    src, result, r = image("src", F32, N + 32, 128), hl.Buffer(F32, [N, 128]), hl.RDom([(0, 31)], "r")
    out[x, y] = 0.0
    out[x, y] += src[x + r.x, y] * src[r.x, 0]
    out.vectorize(x, LANES).parallel(y).update(0).parallel(y)
    return locals()


@case
def inline_sum(out):
    src, result, k = image("src", F32, N + 64, 128), hl.Buffer(F32, [N, 128]), hl.Param(hl.Int(32), "k", 33)
    r = hl.RDom([(0, k)], "r")
    out[x, y] = hl.sum(src[x + r.x, y] * src[r.x, 0])
    out.parallel(y)
    return locals()


@case
def dot_product(out):
    src, result = image("src", F32, 64 * N, 2), hl.Buffer(F32, [])
    r = hl.RDom([(0, src.width())], "r")
    out[()] = 0.0
    out[()] += src[r.x, 0] * src[r.x, 1]
    return locals()


@case
def row_sums(out):
    src, result, r = image("src", F32, N, 256), hl.Buffer(F32, [256]), hl.RDom([(0, N)], "r")
    out[y] = 0.0
    out[y] += src[r.x, y] * src[r.x, y]
    out.update(0).parallel(y)
    return locals()


@case
def narrow(out):
    src, result = image("src", U8, N + 2, N + 2), hl.Buffer(U8, [N, N])
    out[x, y] = hl.max(*[hl.min(*[src[x + i, y + j] for j in range(3)]) for i in range(3)])
    out.vectorize(x, 4).parallel(y, 32)
    return locals()


def multiply(out):
    a, b, result = image("a", F32, 384, 384), image("b", F32, 384, 384), hl.Buffer(F32, [384, 384])
    product, k = hl.Func("product"), hl.RDom([(0, 384)], "k")
    product[x, y] = 0.0
    product[x, y] += a[k.x, y] * b[x, k.x]
    out[x, y] = product[x, y]
    return product, k, locals()


@case
def totals_in_memory(out):
    product, k, variables = multiply(out)
    out.vectorize(x, LANES).parallel(y)
    product.compute_at(out, y).vectorize(x, LANES).update(0).reorder(x, k.x).vectorize(x, LANES)
    return variables


@case
def one_total(out):
    product, _, variables = multiply(out)
    out.split(x, xo, xi, LANES).vectorize(xi).parallel(y)
    product.compute_at(out, xo).vectorize(x).update(0).vectorize(x)
    return variables


def tile_of_totals(out, vectors, rows):
    product, k, variables = multiply(out)
    out.tile(x, y, xo, yo, xi, yi, vectors * LANES, rows).vectorize(xi, LANES).parallel(yo)
    product.compute_at(out, xo).vectorize(x, LANES).unroll(x).unroll(y)
    product.update(0).reorder(x, y, k.x).vectorize(x, LANES).unroll(x).unroll(y)
    return variables


@case
def too_many_totals(out):
    return tile_of_totals(out, 4, 16)


@case
def select_on_channel(out):
    src, result = image("src", F32, N, 128, 3), hl.Buffer(F32, [N, 128, 3])
    red, green, blue = (src[x, y, i] for i in range(3))
    out[x, y, c] = hl.select(c == 0, hl.sqrt(red * green), c == 1, green / blue, hl.exp(blue - red))
    out.reorder(c, x, y).vectorize(x, LANES).parallel(y)
    return locals()


@case
def fading(out):
    """A recursive filter whose input has died away."""
    src, result, r = image("src", F32, 16 * N), hl.Buffer(F32, [16 * N]), hl.RDom([(1, 16 * N - 1)], "r")
    out[x] = src[x] * hl.f32(2.0**-120)
    out[r.x] = hl.abs(out[r.x - 1] * 0.75) * 0.875 + out[r.x] / 4096
    out.vectorize(x, LANES).update(0).serial(r.x)
    return locals()


@case
def good_multiply(out):
    return tile_of_totals(out, 3, 4)


@case
def good_stencil(out):
    src, result = image("src", F32, N, N), hl.Buffer(F32, [N, N])
    edge = hl.BoundaryConditions.repeat_edge(src)
    out[x, y] = sum(edge[x + i, y + j] for i in (-1, 0, 1) for j in (-1, 0, 1))
    out.vectorize(x, LANES).parallel(y, 16)
    return locals()


@case
def good_transpose(out):
    src, result = image("src", F32, 2 * N, 2 * N), hl.Buffer(F32, [2 * N, 2 * N])
    block = hl.Func("block")
    block[x, y] = src[x, y]
    out[x, y] = block[y, x]
    out.tile(x, y, xo, yo, xi, yi, 16, 16).vectorize(xi).unroll(yi).parallel(yo)
    block.compute_at(out, xo).vectorize(x)
    return locals()


@case
def short_rows(out):
    src, result = image("src", F32, 16, 64 * N), hl.Buffer(F32, [16, 64 * N])
    out[x, y] = src[x, y] * 2 + 1
    out.vectorize(x, 16)
    return locals()


@case
def good_histogram(out):
    src, result, r = image("src", U8, N, 64), hl.Buffer(hl.Int(32), [256]), hl.RDom([(0, N), (0, 64)], "r")
    out[x] = 0
    out[hl.i32(src[r.x, r.y])] += 1
    return locals()


def run(name, variables, seconds, folder):
    out = variables["out"]
    if folder and (folder / name).exists():
        exec((folder / name).read_text(), {**globals(), **variables, name: out})
    out.compile_jit()
    times, until = [], time.monotonic() + seconds
    while len(times) < 3 or time.monotonic() < until:
        began = time.perf_counter_ns()
        out.realize(variables["result"])
        times.append(time.perf_counter_ns() - began)
    return {"min_ns": min(times), "sum": float(np.asarray(variables["result"]).sum(dtype=np.float64))}


parser = argparse.ArgumentParser()
parser.add_argument("--seconds", type=float, default=0.1)
parser.add_argument("--paste", type=Path)
parser.add_argument("names", nargs="*")
options = parser.parse_args()
defined = {name: CASES[name](hl.Func(name)) for name in options.names or CASES}
print(json.dumps({name: run(name, defined[name], options.seconds, options.paste) for name in defined}))
