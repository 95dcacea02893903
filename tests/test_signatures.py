import inspect

import pytest

from csed import Fitter
from csed.posterior.posterior import Posterior
from csed.survey.results import Results


@pytest.mark.parametrize("kind", [Fitter, Posterior, Results])
def test_public_methods_can_be_inspected(kind):
    """An unquoted name that is imported only for type checkers makes `inspect.signature` raise."""
    methods = [f for name, f in inspect.getmembers(kind, inspect.isfunction) if not name.startswith("_")]
    assert methods
    assert all(inspect.signature(method).parameters for method in methods)
