"""Energy-balance fitting of galaxy spectral energy distributions, after MAGPHYS."""

import importlib
from typing import Any

__version__ = "0.3.0"

# Each public name is imported on first use, so that ``import csed`` costs nothing.
_HOMES = {
    "CsedWarning": "csed.errors",
    "Filter": "csed.photometry.bands",
    "Fitter": "csed.survey.fitter",
    "InputError": "csed.errors",
    "NoFitError": "csed.errors",
    "Posterior": "csed.posterior.posterior",
    "StarFormationHistory": "csed.posterior.sfh",
    "build_library": "csed.io.libraries.build",
    "calibrate": "csed.fitter.calibration",
    "draw_mocks": "csed.mocks.draw",
    "draw_mocks_like": "csed.mocks.draw",
    "from_curve": "csed.photometry.curves",
    "load_catalog": "csed.io.catalog_loader",
    "monochromatic": "csed.photometry.curves",
    "named_filter": "csed.photometry.filters",
    "plot_corner": "csed.plots.corner",
    "plot_pdfs": "csed.plots.pdfs",
    "plot_redshift": "csed.plots.redshift",
    "plot_sed": "csed.plots.sed",
    "plot_sfh": "csed.plots.sfh",
    "plot_stack": "csed.plots.stack",
    "plot_validation": "csed.plots.validation",
    "read_curve": "csed.photometry.curves",
    "read_fit": "csed.io.magphys.fitfile",
    "read_results": "csed.survey.results",
    "read_sed": "csed.io.magphys.sedfile",
    "stack_histories": "csed.survey.stack",
    "top_hat": "csed.photometry.curves",
    "validate": "csed.mocks.validation",
    "write_report": "csed.report.page",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'csed' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
