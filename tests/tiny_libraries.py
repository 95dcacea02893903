"""A fixture that builds libraries."""

from itertools import count

import pytest

from csed.io.libraries.build import build_library


@pytest.fixture
def build(tmp_path):
    """Builds a tiny library from a shipped recipe with some sections changed."""
    folders = (tmp_path / f"library{k}" for k in count())

    def build(base="classic", **changes):
        sizes = {key: {"count": 200, **changes.get(key, {})} for key in ("stars", "dust")}
        return build_library({"base": base, **changes, **sizes}, next(folders))

    return build
