# The state of one fit.

cdef enum:
    BINS = 8192  # in the histogram of a scaled parameter, centred on the galaxy
    MAX_CELLS = 128
    SLABS = 128  # steps in rank at which each cell's position is tabulated
    MERGED = 4096  # the most groups that a row's pairs are merged into
    MAX_SCALED = 32  # parameters that follow the scale
    PROBES = 16  # stellar points by which cells are judged
    MAX_BLOCKS = 64

# The fields of a point. The other coordinates follow, then the flux in each band with an upper limit, and
# last the model's own chi2: its least in the bands that only its side is seen in.
cdef enum:
    RANK = 0
    DUST_SHARE = 1  # of a stellar point: multiplies a dust point before it is added
    TO_SCALE = 2  # of a stellar point: turns the scale of that sum into the model's own
    SHIFT = 2  # of a dust point: what it adds to the last scaled parameter
    APART = 3  # squared distance from the data's direction, within the side's own bands
    ALONG = 4  # component along the data
    ACROSS = 5

cdef enum:
    STARS = 0
    DUST = 1


cdef struct Band:
    double flux  # in units of its error
    double per_error  # turns a model's flux into those units
    const float* models[2]  # NULL for a side that the band does not see


cdef struct Side:
    int count  # of all models
    int ranked  # of those in `order`
    const float* labels  # (field, column), for the fields before APART
    const int* order  # each rank's column in the fluxes
    Band* own_bands
    int n_own
    float own_norm  # of the data in those bands
    float* own_direction  # of the data in them
    int own_axis  # that stands for them
    float* own_by_column  # each model's own chi2
    float* own  # the same by rank, and infinite for a model that is left out
    float least_own
    float own_weight  # the sum of exp(-(own - least_own) / 2)
    int n_points
    int* ranks  # of the models that became points
    uint16_t* chosen  # for each vector of columns, the lanes that did
    float* points  # a record of `Fit.n_fields` floats for each, in the library's order
    int* record_of  # each rank
    uint8_t* cell_of  # each rank of the dust


cdef struct Row:
    # What a stellar point needs besides its record.
    float least_chi2  # found by the search, which also finds that the row weighs no more
    float crowd, least_bound  # than this many pairs of this chi2
    float bound  # on its weight; it tightens when the row is visited
    float weight, scale, skipped


cdef struct Scratch:
    # One thread's.
    float* cell_weight
    float* cell_size
    float* cell_rate
    int* vectors
    float* boosts
    float* weights
    float* scales
    float* shifts
    int* bins
    float bin_starts[MAX_SCALED]  # the row's places in the histograms at the best pair's scale
    int64_t* histograms
    double* dust_weight
    double variance[LANES]  # see `Fit.variance`
    char padding[64]  # keeps the next thread's off these cache lines


cdef struct Memory:
    # Blocks that each fit uses up in turn, so that their pages are mapped only once.
    void* blocks[MAX_BLOCKS]
    size_t sizes[MAX_BLOCKS]
    int block
    size_t used  # of that block


cdef struct Split:
    # A cell takes those of its parent's points that are at or above a value of a field.
    int parent, field
    float at


cdef struct Fit:
    Memory* memory
    int threads
    bint exact
    Scratch* scratch

    # The library. Everywhere but in the fluxes, a model goes by its rank in f_mu.
    Side sides[2]
    const int* partners  # for each stellar model, the first rank of its dust partners and one past the last
    const double* luminosity
    const double* age
    double max_age
    int n_scaled
    const double* star_position  # (stellar model, scaled parameter), in bins
    const float* dust_position  # added for the last scaled parameter
    int dust_reach  # no dust position is further from zero
    const double* bins_per_dex

    # The data: bands that see only stars, only dust, both, and then upper limits.
    Band* bands
    Band* mixed
    Band* limits
    int n_bands, n_mixed, n_limits
    float norm  # of the measurements
    float largest  # that, or the highest limit
    double flux_unit, dust_unit
    float* limit_levels  # in units of their errors
    int n_axes
    double* frame  # (coordinate, axis)
    int first_limit, own_field, n_fields  # of a point

    # The dust points in cells.
    Row* rows
    int n_probes
    const float* probes[PROBES]
    int n_cells, cell_stride, n_vectors, slab_shift
    Split splits[MAX_CELLS]
    int cell_place[MAX_CELLS]  # in the vectors of cells
    float* low  # (field, cell)
    float* high
    float* lane_low  # (field, lane), around all the cells of a lane
    float* lane_high
    float* first_vector  # (slab, cell)
    float* last_vector
    float* columns  # (vector, field, lane)

    # The best pair so far.
    double chi2, scale
    int star, dust
    float ceiling  # the search passes over what lies above it
    float margin

    # The sums.
    bint recording
    uint32_t salt  # new for each pass, because a row's bound depends on whether earlier passes visited it
    float sample_weight, thinned_weight, row_cutoff, row_budget, polish_below
    double fixed_point, dropped, dropped_share
    double* bin_shift  # from a position at the best pair's scale to a place in a histogram
    int64_t* first_bin
    float bins_per_octave[MAX_SCALED]

    # The variance of the sums.
    float per_guess  # one over the expected total
    float foreseen[LANES]  # other values of `sample_weight`,
    float sparser[LANES]  # their ratios to it,
    double variance[LANES]  # and the variance with each


cdef struct Sums:
    # The results, not yet normalised.
    int n_stars, n_dust
    int* stars
    double* star_weight
    double* star_scale
    int* dust
    double* dust_weight
    double* histograms  # (scaled parameter, bin)


cdef inline void add_star(Sums* sums, int star, double weight, double scale) noexcept nogil:
    sums.stars[sums.n_stars] = star
    sums.star_weight[sums.n_stars], sums.star_scale[sums.n_stars] = weight, scale
    sums.n_stars += 1


cdef inline void add_dust(Sums* sums, int dust, double weight) noexcept nogil:
    sums.dust[sums.n_dust], sums.dust_weight[sums.n_dust] = dust, weight
    sums.n_dust += weight > 0


cdef void centre_bins(Fit* fit) noexcept nogil:
    """Centre the histograms, which run from `first_bin`, on the best pair's scale."""
    cdef int p
    cdef double position
    for p in range(fit.n_scaled):
        position = log10(fit.scale) * fit.bins_per_dex[p]
        fit.bins_per_octave[p] = fit.bins_per_dex[p] * (M_LN2 / M_LN10)
        fit.first_bin[p] = <int64_t>floor(position) - BINS // 2
        fit.bin_shift[p] = position - fit.first_bin[p]
