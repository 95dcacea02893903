import pytest

import csed


@pytest.fixture(scope="session")
def bands():
    return [
        *("GALEX_FUV", "GALEX_NUV", "SDSS_u", "SDSS_g", "SDSS_r", "SDSS_i", "SDSS_z"),
        *("2MASS_J", "2MASS_H", "2MASS_Ks", "IRAC1", "IRAC2", "IRAC3", "IRAC4"),
        *("MIPS_24", "MIPS_70", "PACS_100", "PACS_160", "SPIRE_250", "SPIRE_350", "SPIRE_500"),
    ]


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Build a library of 600 stellar and 400 dust models from a shipped recipe, with some changes."""

    def build(base="classic", **changes):
        recipe = {"base": base, **changes}
        for section, count in (("stars", 600), ("dust", 400)):
            recipe[section] = {"count": count, **changes.get(section, {})}
        return csed.build_library(recipe, tmp_path_factory.mktemp("library") / base)

    return build
