# What the sampler samples.

cdef class Target:
    """A likelihood of `size` variates, whose prior is standard normal.

    The chains move in sinh(c x) / c for each variate x, with c from `stretches`. Where a parameter has heavy
    tails that makes the coordinate nearly proportional to it, and so the likelihood no steeper in the tails.
    They set out about the `starts`, and tempering takes them to the prior as it brings in the likelihood. That
    keeps particles in a mode which is rare in the prior until the data can favour it.
    """

    cdef readonly int size
    cdef readonly bint has_gradient
    cdef public float[::1] stretches, starts

    cdef int evaluate(self, Blocks points, Blocks log_likelihood, Blocks gradient) except -1 nogil:
        """`gradient` is None if it is not wanted. It need not be exact: its errors only cost rejections."""
        return 0

    def __call__(self, points):
        """The log likelihood of each row of `points`, and its gradient or zero."""
        cdef Blocks given = as_blocks(points), found = Blocks(given.count), gradient = Blocks(given.count, self.size)
        self.evaluate(given, found, gradient if self.has_gradient else None)
        return found.rows(len(points))[:, 0], gradient.rows(len(points))


cdef class FunctionTarget(Target):
    """A Python function from points, one to a row, to their log likelihoods and, if it `has_gradient`, that too."""

    cdef object function

    def __init__(self, function, size, has_gradient=False):
        self.function, self.size, self.has_gradient = function, size, has_gradient
        self.stretches, self.starts = np.zeros((2, size), np.float32)

    cdef int evaluate(self, Blocks points, Blocks log_likelihood, Blocks gradient) except -1 nogil:
        with gil:
            found = self.function(points.rows())
            log_likelihood.array.flat = np.fmax(found[0] if self.has_gradient else found, IMPOSSIBLE)
            if gradient is not None:
                gradient.array[:] = as_blocks(found[1]).array
        return 0
