# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Numbers to and from Fortran's fixed-width text.

``numpy.loadtxt`` takes longer over a pair of ``.lbr`` files than the rest of ``fit_sed`` does, and
``numpy.savetxt`` longer over a ``.sed`` than a fit.
"""

from libc.math cimport NAN, fabs, floor, fma, isinf, isnan, log10, pow, rint, signbit
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

import numpy as np

cdef enum:
    EXACT_POWERS = 23  # of ten, in a double
    LONGEST = 32  # characters in one number

cdef double[EXACT_POWERS] TEN = [float(10**int(power)) for power in range(EXACT_POWERS)]


cdef inline bint is_digit(unsigned char c) noexcept nogil:
    return c'0' <= c <= c'9'


cdef inline double shifted(double value, int power) noexcept nogil:
    """value * 10**power, correctly rounded where the power is exact."""
    if 0 <= power < EXACT_POWERS:
        return value * TEN[power]
    if -EXACT_POWERS < power < 0:
        return value / TEN[-power]
    return value * pow(10, power // 2) * pow(10, power - power // 2)


cdef inline const unsigned char* read_number(const unsigned char* p, double* value) noexcept nogil:
    """Return the end of the number at `p`, or NULL if the word there is not a plain number."""
    cdef int64_t mantissa = 0
    cdef int digits = 0, power = 0, exponent = 0
    cdef bint negative = p[0] == c'-', small
    p += negative or p[0] == c'+'
    while is_digit(p[0]) and digits < 18:
        mantissa, digits, p = 10 * mantissa + p[0] - c'0', digits + 1, p + 1
    if p[0] == c'.':
        p += 1
        while is_digit(p[0]) and digits < 18:
            mantissa, digits, power, p = 10 * mantissa + p[0] - c'0', digits + 1, power - 1, p + 1
    # Fortran leaves out the E to make room for a third digit.
    if p[0] == c'E' or p[0] == c'+' or p[0] == c'-':
        p += p[0] == c'E'
        small = p[0] == c'-'
        p += small or p[0] == c'+'
        if not is_digit(p[0]):
            return NULL
        while is_digit(p[0]) and exponent < 100:
            exponent, p = 10 * exponent + p[0] - c'0', p + 1
        power += -exponent if small else exponent
    if digits == 0 or p[0] > c' ':
        return NULL
    value[0] = shifted(-<double>mantissa if negative else <double>mantissa, power)
    return p


def parse(const unsigned char[::1] text not None):
    """The numbers in `text`, and how many of them each line has. A line that starts with # has none."""
    if not len(text) or text[len(text) - 1] > c' ':
        text = bytes(text) + b" "  # so that every word ends
    cdef const unsigned char* p = &text[0]
    cdef const unsigned char* end = p + len(text)
    cdef const unsigned char* after
    cdef Py_ssize_t n = 0, line = 0
    # Pages that are never written to are never allocated.
    numbers, counts = np.empty(len(text) // 2 + 1), np.zeros(len(text) + 1, np.intc)
    cdef double[::1] number = numbers
    cdef int[::1] count = counts
    while p < end:
        if p[0] == c' ':
            p += 1
        elif p[0] < c' ':
            line, p = line + (p[0] == c'\n'), p + 1
        elif p[0] == c'#' and count[line] == 0:
            while p < end and p[0] != c'\n':
                p += 1
        else:
            after = read_number(p, &number[n])
            if after == NULL:
                after = p
                while after[0] > c' ':
                    after += 1
                word = p[: after - p]
                try:
                    number[n] = float(word) if word.strip(b"*") else NAN
                except ValueError:
                    raise ValueError(f"line {line + 1}: {repr(word[:40])[1:]} is not a number") from None
            count[line] += 1
            n, p = n + 1, after
    return numbers[:n], counts[: line + 1]


cdef inline char* put_digits(char* end, int64_t value, int least) noexcept nogil:
    """Write at least `least` digits backwards from `end`, and return the first."""
    while value or least > 0:
        end -= 1
        end[0] = c'0' + value % 10
        value, least = value // 10, least - 1
    return end


cdef inline int64_t rounded(double value, int power) noexcept nogil:
    """The integer nearest to value * 10**power. The product's own rounding error settles a tie."""
    cdef double product = shifted(value, power), nearest = rint(product), error
    if fabs(product - nearest) == 0.5 and -EXACT_POWERS < power < EXACT_POWERS:
        error = fma(value, TEN[power], -product) if power >= 0 else fma(-product, TEN[-power], value)
        if error:
            nearest = product + (0.5 if error > 0 else -0.5)
    return <int64_t>nearest


cdef inline char* put_number(char* end, double value, int decimals, int exponent_digits) noexcept nogil:
    """Write backwards from `end`, and return the first character."""
    cdef double size = fabs(value)
    cdef int64_t digits, unit = <int64_t>TEN[decimals]
    cdef int exponent = 0
    if isnan(value):
        return <char*>memcpy(end - 3, b"NaN", 3)
    if isinf(value):
        end = <char*>memcpy(end - 8, b"Infinity", 8)
    else:
        if exponent_digits or size * unit >= 1e15:
            exponent = <int>floor(log10(size)) if size else 0
            if rounded(size, decimals - exponent) >= 10 * unit:
                exponent += 1
            end = put_digits(end, abs(exponent), max(exponent_digits, 2)) - 2
            memcpy(end, b"E-" if exponent < 0 else b"E+", 2)
        digits = rounded(size, decimals - exponent)
        if decimals:
            end = put_digits(end, digits % unit, decimals) - 1
            end[0] = c'.'
        end = put_digits(end, digits // unit, 1)
    if signbit(value):
        end -= 1
        end[0] = c'-'
    return end


def render(const double[:, :] table not None, const int[:, ::1] fields not None):
    """A line for each row of `table`. Each column has a width, decimals and exponent digits in `fields`.

    Where Fortran would run two numbers together or print asterisks, the field grows.
    """
    if fields.shape[0] != table.shape[1] or not 0 <= np.min(fields) <= np.max(fields[:, 1:]) <= 12:
        raise ValueError("the fields do not suit the table")
    text = np.empty(table.shape[0] * (np.sum(fields[:, 0]) + LONGEST * fields.shape[0] + 1) + 1, np.uint8)
    cdef unsigned char[::1] out = text
    cdef char[LONGEST] word
    cdef char* first
    cdef Py_ssize_t n = 0, row, column, length, blanks
    with nogil:
        for row in range(table.shape[0]):
            for column in range(table.shape[1]):
                first = put_number(&word[0] + LONGEST, table[row, column], fields[column, 1], fields[column, 2])
                length = &word[0] + LONGEST - first
                blanks = max(fields[column, 0] - length, 1)
                memset(&out[n], c' ', blanks)
                memcpy(&out[n + blanks], first, length)
                n += blanks + length
            out[n] = c'\n'
            n += 1
    return text[:n].tobytes()
