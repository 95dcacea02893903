"""Refusing bands about which models say nothing, and which would otherwise get a flux of zero."""

from collections.abc import Collection, Sequence

import numpy as np

from csed.errors import InputError
from csed.photometry.bands import Filter
from csed.photometry.catalog import MAX_REDSHIFT
lazy from csed.photometry.lines import members


class Coverage:
    """For models whose spectra run between two rest wavelengths (Å), and which have these lines."""

    def __init__(
        self, filters: Sequence[Filter], shortest: float, longest: float, lines: Collection[str]
    ) -> None:
        self.longest = float(longest)
        self.reach: dict[str, float] = {}
        for band in filters:
            if band.is_luminosity and band.line not in lines:
                raise InputError(
                    f"the library has no X-rays to compare {band.name} with: use general, or leave it out "
                    '(in a mapping file, ignore = ["*lx*"])'
                )
            if band.line and not set(members(band.line)) <= set(lines):
                raise InputError(
                    f"the library has no {band.line} line to compare {band.name} with: "
                    "leave it out, or use general, which has all the lines"
                )
            if band.fitted and not band.line:
                signal = np.cumsum(np.abs(band.response) * np.gradient(np.log(band.wavelength)))
                blue, red = np.interp([0.01, 0.99], signal / signal[-1], band.wavelength)
                if blue < shortest:
                    raise InputError(f"{band.name} lies below the shortest wavelength of the models")
                self.reach[band.name] = red
        if reason := self.fault(MAX_REDSHIFT):
            raise InputError(reason)

    def fault(self, redshift: float) -> str | None:
        """Why a fit at this redshift is impossible, if it is."""
        for name, red in self.reach.items():
            if red > self.longest * (1 + redshift):
                return (
                    f"{name} lies beyond the models, which end at {self.longest / 1e4:g} micron in the rest "
                    "frame: switch the band off, or use a library with radio emission"
                )
        return None
