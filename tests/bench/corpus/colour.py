"""RGB to YCbCr, both interleaved. The mistake: the select on the channel is neither bounded nor unrolled."""

import halide as hl  # type: ignore[import]
from runner import FLOATS, c, fill, run, size, x, y

CAUSE = "unroll"
W, H = size(3840), size(2176)
src = hl.ImageParam(hl.UInt(8), 3, "src")
src.set(fill(hl.Buffer.make_interleaved(hl.UInt(8), W, H, 3)))
luma, out = hl.Func("luma"), hl.Func("out")
red, green, blue = (hl.i16(src[x, y, channel]) for channel in range(3))
luma[x, y] = (38 * red + 75 * green + 15 * blue) >> 7
chroma = hl.select(c == 1, (blue - luma[x, y]) * 72, (red - luma[x, y]) * 91)
out[x, y, c] = hl.u8(hl.select(c == 0, luma[x, y], (chroma >> 7) + 128))
for buffer in src, out.output_buffer():
    buffer.dim(0).set_stride(3)
    buffer.dim(2).set_stride(1)


def naive() -> None:
    pass


def mistaken() -> None:
    out.reorder(c, x, y).parallel(y, 16).vectorize(x, 2 * FLOATS)


def expert() -> None:
    out.bound(c, 0, 3).reorder(c, x, y).unroll(c).parallel(y, 16).vectorize(x, 2 * FLOATS)


run(globals(), out, hl.Buffer.make_interleaved(hl.UInt(8), W, H, 3))
