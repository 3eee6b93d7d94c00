"""Six jobs on forked workers. Usage: jobs.py WORKERS shared|own WRONG_JOB

With `own`, each job builds a pipeline of its own. The workers take turns, last first, and live on as a pool's do.
"""

import os
import sys

import halide as hl

workers, own, wrong = int(sys.argv[1]), sys.argv[2] == "own", int(sys.argv[3])
x, y, k = hl.Var("x"), hl.Var("y"), hl.Param(hl.Int(32), "k", 0)


def build():
    a, b = hl.Func("a"), hl.Func("b")
    a[x, y] = x + y + k
    b[x, y] = a[x, y] + a[x, y + 1]
    a.compute_root()
    b.compile_jit()
    return b


shared = None if own else build()
done, closing = os.pipe(), os.pipe()
for worker in reversed(range(workers)):
    if os.fork() == 0:
        for job in range(worker, 6, workers):
            k.set(100 * job + (job == wrong))
            (build() if own else shared).realize([64, 64])
        os.write(done[1], b".")
        os.read(closing[0], 1)
        os._exit(0)
    os.read(done[0], 1)
os.write(closing[1], b"." * workers)
for _ in range(workers):
    assert os.wait()[1] == 0
