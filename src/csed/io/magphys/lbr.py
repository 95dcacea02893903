"""``.lbr`` files: the parameters and magnitudes of a library's models at one redshift."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csed.arrays import Bools, Floats
from csed.errors import CsedWarning, InputError
from csed.io.magphys import text
from csed.io.magphys.columns import BURST_FRACTIONS, DUST_PARAMETERS, MEAN_RATES, WINDOWS, Table
from csed.io.magphys.versions import CLASSIC, HIGHZ, VERSIONS, ZERO_POINT, Version
from csed.photometry.bands import Filter

_NAME_WIDTH = 10


@dataclass(frozen=True, eq=False)
class LbrLayout:
    """One of the four kinds of ``.lbr`` file.

    Attributes
    ----------
    columns
        The edit descriptor of each parameter.
    titles
        The header line up to the names of the bands, which are padded to `names_width`.
    dark
        The magnitude that stands for no light.
    """

    version: Version
    is_dust: bool
    columns: dict[str, str]
    titles: str
    names_width: int = 500
    dark: float = np.inf

    def name(self, redshift: float) -> str:
        """What the file for this redshift is called."""
        stem = "infrared_dce08" if self.is_dust else f"starformhist_{self.version.populations}"
        return f"{stem}_z{redshift:.4f}.lbr".replace("z-0.", "z-.")

    def as_printed(self, table: Table) -> dict[str, Floats]:
        """The columns of `table` with the precision that this file gives them."""
        printed = {name: text.as_printed(table[name], form) for name, form in self.columns.items()}
        return printed | {"index": table["index"]}


def _titles(words: str, width: int = 10) -> str:
    return "".join(word.rjust(width) for word in words.split())


_STARS = {
    "index": "I10",
    "tform": "E10.2",
    **dict.fromkeys(["gamma", "zmet", "tauv", "mu", "mstar", "mformed"], "F10.4"),
    **dict.fromkeys([*MEAN_RATES, "tlast", *BURST_FRACTIONS, "age_m", "age_r", "ldust"], "E10.2"),
    "fmu": "F10.4",
    "lha": "E10.2",
    "lhb": "E10.2",
}
_STAR_TITLES = "#    index" + _titles(
    f"tform/yr gamma Z/Zo tauV mu M* M*/(1-R) {' '.join(map('SFR({})'.format, WINDOWS))} t(lastB) "
    f"{' '.join(map('Fb({})'.format, WINDOWS))} age(M) age(r) Ld(tot) fmu L(Ha) L(Hb)"
)
_DUST = dict.fromkeys(DUST_PARAMETERS, "F10.3") | {"mdust": "E12.3"}

STELLAR = {
    "classic": LbrLayout(CLASSIC, False, _STARS, _STAR_TITLES),
    "highz": LbrLayout(
        HIGHZ,
        False,
        _STARS | {"av": "F10.4", "lh": "E10.2", "lk": "E10.2"},
        _STAR_TITLES + _titles("A_V LH/M* LK/M*"),
        dark=-99,
    ),
}
DUST = {
    "classic": LbrLayout(
        CLASSIC,
        True,
        _DUST,
        "#      fmu" + _titles("xi_C^ISM T_W^BC T_C^ISM xi_PAH^BC xi_MIR^BC xi_W^BC") + _titles("Mdust", 12),
    ),
    "highz": LbrLayout(
        HIGHZ,
        True,
        {"index": "I10", **_DUST, "qir": "F10.3", "lir": "E12.3", "lfir": "E12.3"}
        | dict.fromkeys(["tdust", "xi_pah_tot", "xi_mir_tot", "xi_w_tot", "xi_c_tot"], "F12.4"),
        "#    index"
        + _titles("fmu xiC_ISM TW_BC TC_ISM xiPAH_BC xiMIR_BC xiW_BC")
        + _titles("Mdust q_IR L_IR L_FIR Tdust_av xiPAH_tot xiMIR_tot xiW_tot xiC_tot", 12),
        names_width=250,
        dark=-99,
    ),
}


def _magnitudes(flux: Floats) -> Floats:
    ratio = np.multiply(np.maximum(flux, 0), 1 / ZERO_POINT, dtype=float)
    with np.errstate(divide="ignore"):
        return np.multiply(np.log10(ratio, out=ratio), -2.5, out=ratio)


def _flux(magnitudes: Floats) -> Floats:
    flux = np.multiply(magnitudes, -0.4 * np.log(10), order="C")
    return np.multiply(np.exp(flux, out=flux), ZERO_POINT, out=flux)


def flux_as_printed(flux: Floats) -> Floats:
    """Band fluxes with the precision that a magnitude of four decimals gives them."""
    magnitudes = _magnitudes(flux)
    return _flux(magnitudes.round(4, magnitudes))


def write_lbr(
    path: Path, layout: LbrLayout, table: Table, bands: Sequence[str], flux: Floats, preamble: str = ""
) -> None:
    """Write the models of `table`, with their `flux` of shape (bands, models) in Lsun/Hz."""
    magnitudes = np.where(flux <= 0, layout.dark, _magnitudes(flux))
    names = (b" " + text.names_field(bands, _NAME_WIDTH)).ljust(layout.names_width)
    rows = np.vstack([*(table[name] for name in layout.columns), magnitudes]).T
    body = text.render(rows, " ".join([*layout.columns.values(), f"{len(bands)}F10.4"]))
    text.write(path, f"{preamble}{layout.titles}    ".encode() + names + b"\n" + body)


def read_header(path: Path) -> tuple[LbrLayout, list[str]]:
    """The layout of a file, and the names of its bands."""
    with path.open("rb") as file:
        lines = [file.readline(100_000) for _ in range(2)]
    # The high-z stellar titles start with the classic ones, so they are tried first.
    for layout in (table[name] for name in reversed(VERSIONS) for table in (STELLAR, DUST)):
        for line in lines:
            if line.startswith(layout.titles.encode()):
                return layout, text.split_names(line[len(layout.titles) + 5 :], _NAME_WIDTH)
    raise InputError(f"{path}: the header is not that of a classic or a high-z .lbr file")


def _bands_in(path: Path, names: list[str], layout: LbrLayout, filters: Sequence[Filter], z: float) -> Bools:
    """Which of `filters` the columns of a file stand for."""
    short = np.array(text.split_names(text.names_field([f.name for f in filters], _NAME_WIDTH), _NAME_WIDTH))
    # The name has the redshift to four decimals. Where that leaves a band's class open, the header decides.
    below, above = (
        layout.version.conventions.band_classes(filters, z + margin)[layout.is_dust]
        for margin in (-6e-5, 6e-5)
    )
    sees = np.where(below == above, below, np.isin(short, names))
    if list(short[sees]) != names:
        raise InputError(
            f"{path} was made with another filters.dat: it has the bands {', '.join(names) or '(none)'}, "
            f"and these filters need {', '.join(short[sees]) or '(none)'}"
        )
    return sees


def read_lbr(
    path: Path, layout: LbrLayout, filters: Sequence[Filter], redshift: float
) -> tuple[Table, Bools, Floats]:
    """Read a file that was made for `filters` at `redshift`.

    Returns
    -------
    table
        The parameters of the models.
    sees
        Which of the filters the file has magnitudes for.
    flux
        In Lsun/Hz, of shape (bands, models).
    """
    found, names = read_header(path)
    if found is not layout:
        kind = f"{found.version.name} {'dust' if found.is_dust else 'stellar'}"
        raise InputError(f"{path} is a {kind} library: make it again with the {layout.version.name} programs")
    sees = _bands_in(path, names, layout, filters, redshift)

    content = np.fromfile(path, np.uint8).data  # NumPy asks for large pages, which halves the time
    numbers, counts = text.parse(content, path)
    width = len(layout.columns) + len(names)
    if (wrong := np.flatnonzero((counts != width) & (counts != 0))).size:
        line = wrong[0]
        raise InputError(
            f"{path} is truncated or damaged: line {line + 1} has {counts[line]} of {width} numbers"
        )
    if content[-1:] != b"\n" or not numbers.size:
        raise InputError(f"{path} is truncated, or has no models")
    parameters, magnitudes = np.split(numbers.reshape(-1, width).T, [len(layout.columns)])

    flux = _flux(magnitudes)
    flux[magnitudes == -99] = 0
    damaged = ~np.isfinite(flux) & np.array([band.fitted for band in filters])[sees, None]
    if damaged.any():
        bands, usable = ", ".join(np.array(names)[damaged.any(axis=1)]), ~damaged.any(axis=0)
        if not usable.any():
            raise InputError(f"{path} has no valid magnitudes in {bands}: make it again")
        message = f"{path}: {np.sum(~usable)} models have no valid magnitude in {bands}, and are left out"
        warnings.warn(message, CsedWarning, stacklevel=2)
    table = dict(zip(layout.columns, parameters, strict=True))
    table.setdefault("index", np.arange(1.0, flux.shape[1] + 1))
    if damaged.any():
        return {name: column[usable] for name, column in table.items()}, sees, flux[:, usable]
    return table, sees, flux
