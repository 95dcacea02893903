import numpy as np
import pytest

from csed.models.igm import inoue_transmission

REST = np.array([850, 905, 915, 960, 1000, 1100, 1210])
# Optical depths at those wavelengths from eazy 0.8.7, which has the published coefficients in full.
DEPTHS = {
    0.5: [0.1101, 0.056, 0.0416, 0.0322, 0.0297, 0.0247, 0.0277],
    1.5: [0.261, 0.1247, 0.0869, 0.0646, 0.0594, 0.0491, 0.0697],
    3: [1.0925, 0.5494, 0.3994, 0.31, 0.2985, 0.2772, 0.3941],
    5: [4.5078, 2.3614, 1.7755, 1.3976, 1.354, 1.2396, 1.9163],
    7: [17.033, 9.1181, 7.0835, 5.6632, 5.5851, 5.5078, 9.296],
}


@pytest.mark.parametrize("redshift", DEPTHS)
def test_optical_depths_are_those_of_inoue_et_al(redshift):
    np.testing.assert_allclose(-np.log(inoue_transmission(REST, redshift)), DEPTHS[redshift], rtol=2e-3)


def test_nothing_absorbs_at_redshift_zero_or_from_lyman_alpha_up():
    assert np.all(inoue_transmission(np.geomspace(91, 3e7, 500), 0) == 1)
    assert np.all(inoue_transmission(np.array([1215.67, 1216, 1e7]), 20) == 1)


def test_a_further_source_is_never_brighter_at_one_observed_wavelength():
    observed = np.geomspace(912, 3e4, 300)
    shares = np.array([inoue_transmission(observed / (1 + z), z) for z in np.linspace(0, 20, 101)])
    assert np.all((shares >= 0) & (shares <= 1))
    assert np.all(np.diff(shares, axis=0) <= 1e-12)
