"""The named filters: where each curve comes from, and what its instrument means by a flux density."""

import importlib.util
import zipfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.photometry.bands import Calibration, Filter
from csed.photometry.curves import Response, from_curve

# Made by scripts/make_filters.py.
SHIPPED = Path(__file__).parents[1] / "data" / "filters.npz"


def _constant_power(micron: float) -> Calibration:
    return Calibration(micron * 1e4, slope=1.0)


def _hot_blackbody(micron: float) -> Calibration:
    return Calibration(micron * 1e4, temperature=1e4)


# All other bands quote the flux density of a source with constant F_nu. docs/filters.md has the evidence.
_CALIBRATIONS = {
    "spitzer_irs_16": _constant_power(15.8),
    "spitzer_mips_24": _hot_blackbody(23.675),
    "spitzer_mips_70": _hot_blackbody(71.42),
    "spitzer_mips_160": _hot_blackbody(155.9),
    **{f"herschel_pacs_{micron}": _constant_power(micron) for micron in (70, 100, 160)},
    **{f"herschel_spire_{micron}": _constant_power(micron) for micron in (250, 350, 500)},
    **{f"iras_{micron}": _constant_power(micron) for micron in (12, 25, 60, 100)},
}
# sedpy's notes call its Herschel curves per energy, but only as per photon do they give the published
# colour corrections.
_PER_ENERGY = ("iras_", "scuba2_")

# Bands that neither package has, as trapezoids: the wavelengths (µm) of the four corners.
_APPROXIMATE = {
    "ukirt_wfcam_Z": (0.824, 0.849, 0.924, 0.935),
    "ukirt_wfcam_Y": (0.967, 0.993, 1.074, 1.093),
    "iras_12": (7.2, 9.18, 14.78, 15.6),
    "iras_25": (15.6, 21.4, 29.5, 31.3),
    "iras_60": (33.7, 61.4, 72.3, 84.9),
    "iras_100": (70.8, 99.5, 108.4, 131.1),
    "scuba2_450": (424.6, 440.5, 453.4, 477.9),
    "scuba2_850": (794.6, 839.0, 874.1, 938.0),
}
# Brown et al. (2014) find W4 to be this much redder in flight than in the laboratory.
_W4_STRETCH = 1.033
# Name: speclite's file, and its unit of wavelength.
_SPECLITE = {
    **{f"euclid_{band}": (f"Euclid-{band}", "AA") for band in ("VIS", "Y", "J", "H")},
    **{f"lsst_{band}": (f"lsst2023-{band}", "nm") for band in "ugrizy"},
}


@dataclass(frozen=True)
class Source:
    """Where a named curve comes from, and whether it is tabulated per photon or per unit of energy."""

    origin: str
    response: Response


def _folder(package: str) -> Path:
    """A package's curves, found without importing it: that alone would take longer than a fit."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"csed needs the package {package} for its filter curves", name=package)
    return Path(spec.origin).parent / "data" / "filters"


@cache
def shipped() -> dict[str, str]:
    """The curves that come with csed, each with the package that it was taken from."""
    with zipfile.ZipFile(SHIPPED) as archive:
        return {path.stem: path.parent.name for path in map(Path, archive.namelist())}


@cache
def sources() -> dict[str, Source]:
    """Every named filter, in order of name."""
    origins = {path.stem: "sedpy" for path in _folder("sedpy").glob("*.par")}
    # The same curve as spitzer_mips_70, but per unit of energy.
    origins.pop("spitzer_mips_70_dpe", None)
    origins |= dict.fromkeys(_SPECLITE, "speclite") | dict.fromkeys(_APPROXIMATE, "approximation")
    origins |= shipped()
    origins["wise_w4_revised"] = "sedpy, stretched by 3.3%"
    return {
        name: Source(origins[name], "energy" if name.startswith(_PER_ENERGY) else "photon")
        for name in sorted(origins)
    }


@dataclass(frozen=True, eq=False, kw_only=True)
class NamedFilter(Filter):
    """A filter made from one in `sources`. It pickles as the name of that `curve`, which can be very long."""

    curve: str

    def __reduce__(self) -> tuple[Any, ...]:
        original = vars(load(self.curve))
        return _restored, (self.curve, {key: v for key, v in vars(self).items() if v is not original[key]})


@cache
def load(name: str) -> Filter:
    """The filter with exactly this name in `sources`."""
    source = sources()[name]
    curve: tuple[Floats, ...]
    if name in _APPROXIMATE:
        corners = _APPROXIMATE[name]
        wavelength = np.unique(np.linspace(corners[:-1], corners[1:], 17))
        curve, unit = (wavelength, np.interp(wavelength, corners, (0, 1, 1, 0))), "um"
    elif name == "wise_w4_revised":
        laboratory = load("wise_w4")
        curve, unit = (laboratory.wavelength * _W4_STRETCH, laboratory.response), "AA"
    elif name in shipped():
        with zipfile.ZipFile(SHIPPED) as archive, archive.open(f"{source.origin}/{name}.npy") as file:
            curve, unit = tuple(np.lib.format.read_array(file)), "AA"
    elif name in _SPECLITE:
        stem, unit = _SPECLITE[name]
        curve = _columns(_folder("speclite") / f"{stem}.ecsv")
    else:
        curve, unit = _columns(_folder("sedpy") / f"{name}.par"), "AA"
    band = from_curve(name, *curve, unit=unit, response=source.response, calibration=_CALIBRATIONS.get(name))
    return NamedFilter(**vars(band), curve=name)


def _restored(curve: str, changes: dict[str, Any]) -> Filter:
    return replace(load(curve), **changes) if changes else load(curve)


def _columns(path: Path) -> tuple[np.ndarray, np.ndarray]:
    table = np.loadtxt(path, comments=("#", "wavelength"), usecols=(0, 1), encoding="utf-8")
    return table[:, 0], table[:, 1]
