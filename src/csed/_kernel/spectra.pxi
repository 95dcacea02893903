# Band fluxes at many redshifts from spectra that lie one after another, as in a file.
#
# This is a matrix product, but a BLAS takes three times as long: it cannot skip the zeros outside each band,
# and copies the spectra for every call. Each sum here runs in order of wavelength, so a flux does not depend
# on what else is computed with it.

cdef enum:
    TOGETHER = 2 + 4 * (LANES // 16)  # redshifts whose sums, for a block of models, fit in the registers


def integrate_spectra(
    const float[:, :, ::1] weights, const float[:, :, ::1] spectra, const int[:, :, ::1] spans
):
    """Band fluxes of shape (redshifts, bands, models).

    `weights` has the shape (redshifts, bands, wavelengths), and `spans` the first wavelength and one past the
    last at which each is not zero. Of `spectra`, with shape (models, wavelengths, columns), the first column
    is used.
    """
    cdef int first, band, start, length = spectra.shape[1]
    if length != weights.shape[2] or not 0 < spectra.shape[2] <= 2:
        raise ValueError("the spectra need one or two columns, and a weight for each wavelength")
    result = np.empty((weights.shape[0], weights.shape[1], spectra.shape[0]), np.float32)
    cdef float[:, :, ::1] flux = result
    cdef float[::1] room = np.empty((length + LANES + 1) * BLOCK, np.float32)
    cdef float* table = &room[0] + -<size_t>&room[0] % sizeof(vf) // sizeof(float)
    with nogil:
        for start from 0 <= start < spectra.shape[0] by BLOCK:
            by_wavelength(spectra, start, table)
            for band in range(weights.shape[1]):
                for first from 0 <= first < weights.shape[0] by TOGETHER:
                    integrate_block(weights, spans, table, flux, first, band, start)
    return result


cdef void by_wavelength(const float[:, :, ::1] spectra, int start, float* table) noexcept nogil:
    """Give `table` a row for each wavelength, with a block of models from `start` on."""
    cdef int k, v, lane, last = spectra.shape[0] - 1, columns = spectra.shape[2]
    cdef int size = spectra.shape[1] * columns
    cdef vf tile[LANES]
    for v in range(WIDTH):
        for k from 0 <= k < size by LANES:
            for lane in range(LANES):
                tile[lane] = load_models(&spectra[min(start + v * LANES + lane, last), 0, 0], k, size)
            transpose(tile)
            for lane in range(LANES):
                if not lane & (columns - 1):
                    store(table + ((k + lane) >> (columns - 1)) * BLOCK + v * LANES, tile[lane])


cdef void integrate_block(
    const float[:, :, ::1] weights, const int[:, :, ::1] spans, const float* table, float[:, :, ::1] flux,
    int first, int band, int start,
) noexcept nogil:
    cdef const float* rows[TOGETHER]
    cdef vf sums[TOGETHER][WIDTH]
    cdef float found[TOGETHER][BLOCK]
    cdef int z, v, k, row, low = weights.shape[2], high = 0, count = min(weights.shape[0] - first, <int>TOGETHER)
    for z in range(TOGETHER):
        row = first + min(z, count - 1)
        rows[z], low, high = &weights[row, band, 0], min(low, spans[row, band, 0]), max(high, spans[row, band, 1])
        for v in range(WIDTH):
            sums[z][v] = splat(0)
    for k in range(low, high):
        for z in range(TOGETHER):
            for v in range(WIDTH):
                sums[z][v] += splat(rows[z][k]) * load(table + k * BLOCK + v * LANES)
    for z in range(TOGETHER):
        for v in range(WIDTH):
            store(&found[z][v * LANES], sums[z][v])
    for z in range(count):
        memcpy(&flux[first + z, band, start], found[z], min(flux.shape[2] - start, <int>BLOCK) * sizeof(float))
