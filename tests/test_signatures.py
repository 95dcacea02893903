import importlib
import inspect
import subprocess
import sys

import pytest

import csed
from csed.survey.results import Results
from csed.survey.run import fit_catalog


@pytest.mark.parametrize("kind", [csed.Fitter, csed.Posterior, csed.StarFormationHistory, Results])
def test_public_methods_can_be_inspected(kind):
    """An unquoted name that is imported only for type checkers makes `inspect.signature` raise."""
    methods = [f for name, f in inspect.getmembers(kind, inspect.isfunction) if not name.startswith("_")]
    assert methods
    assert all(inspect.signature(method).parameters for method in methods)


def test_public_functions_can_be_inspected():
    functions = list(filter(inspect.isfunction, (getattr(csed, name) for name in csed.__all__)))
    assert all(inspect.signature(function).parameters for function in [*functions, fit_catalog])


@pytest.mark.parametrize("name", ["filters", "filterbin", "observations", "zlibs", "lbr", "binary"])
def test_the_documented_modules_have_the_readers_and_writers(name):
    public, home = (importlib.import_module(f"csed.{package}.{name}") for package in ("legacy", "io.magphys"))
    functions = [f for f in vars(home).values() if inspect.isfunction(f) and f.__name__[0] != "_"]
    assert functions
    assert all(getattr(public, function.__name__) is function for function in functions)


def test_the_programs_of_magphys_load_little_but_numpy():
    code = "import sys, csed.cli.magphys, csed.legacy.programs; csed.Fitter; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert {"astropy", "scipy", "matplotlib", "csed.survey.run", "csed.models.recipe"}.isdisjoint(loaded)
