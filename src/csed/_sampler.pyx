"""The sampler and the likelihoods that it samples: arrays in, arrays out. `_kernel/sampling/README.md` explains them."""

import numpy as np

cimport cython
from libc.math cimport M_LN2, M_LN10, M_LOG2E, exp, log, sqrt, sqrtf
from libc.string cimport memcpy, memset

include "_kernel/vectors.pxi"
include "_kernel/sampling/blocks.pxi"
include "_kernel/sampling/gaussian.pxi"
include "_kernel/sampling/target.pxi"
include "_kernel/sampling/chains.pxi"
include "_kernel/sampling/smc.pxi"
include "_kernel/sampling/likelihood.pxi"
include "_kernel/sampling/terms.pxi"
include "_kernel/sampling/histories.pxi"
include "_kernel/sampling/model.pxi"
include "_kernel/sampling/gradient.pxi"
include "_kernel/sampling/scan.pxi"
