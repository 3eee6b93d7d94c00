"""blur_generator.cpp in Python, for a Halide from pip: hlive gen examples/blur_generator.py -g blur --size 192x128"""

import halide as hl  # type: ignore[import]

x, y, c, strips = hl.vars("x y c strips")


@hl.generator(name="blur")
class Blur(hl.Generator):  # type: ignore[misc]
    strip = hl.GeneratorParam(16)
    scheduled = hl.GeneratorParam(True)  # Set it to false to use an autoscheduler.
    input = hl.InputBuffer(hl.UInt(8), 3)
    blur_y = hl.OutputBuffer(hl.UInt(8), 3)

    def generate(self) -> None:
        edged, blur_x, blur_y = hl.BoundaryConditions.repeat_edge(self.input), hl.Func("blur_x"), self.blur_y
        blur_x[x, y, c] = hl.u16(edged[x - 1, y, c]) + edged[x, y, c] + edged[x + 1, y, c]
        blur_y[x, y, c] = hl.u8((blur_x[x, y - 1, c] + blur_x[x, y, c] + blur_x[x, y + 1, c]) / 9)

        self.input.set_estimates([(0, 768), (0, 512), (0, 3)])
        blur_y.set_estimates([(0, 768), (0, 512), (0, 3)])
        if self.scheduled:
            blur_y.split(y, strips, y, self.strip).parallel(strips).vectorize(x, 16)
            blur_x.store_at(blur_y, strips).compute_at(blur_y, y).vectorize(x, 16)


@hl.generator(name="gamma_curve")
class Gamma(hl.Generator):  # type: ignore[misc]
    way = hl.GeneratorParam("decode")
    input = hl.InputBuffer(hl.Float(32), 2)
    exponent = hl.InputScalar(hl.Float(32))
    corrected = hl.OutputBuffer(hl.Float(32), 2)

    def generate(self) -> None:
        self.exponent.set_estimate(2.0)
        self.corrected[x, y] = hl.pow(self.input[x, y], self.exponent if self.way == "decode" else 1 / self.exponent)


if __name__ == "__main__":
    hl.main()
