"""Banded products equal dense ones."""

import numpy as np
import pytest

from restore_cli.dsp.banded import Banded


@pytest.mark.parametrize(("bands", "bins"), [(1, 1), (64, 7), (5, 16), (64, 257), (72, 1153)])
def test_both_products(bands, bins):
    generator = np.random.default_rng(bins)
    distances = np.abs(np.arange(bins) - generator.uniform(0, 1.2 * bins, (bands, 1)))
    matrix = (generator.standard_normal((bands, bins)) * (distances < generator.uniform(0, 60, (bands, 1)))).astype(
        "f4"
    )
    by_band, by_bin = generator.standard_normal((2, 3, bands)), generator.standard_normal((4, bins))
    np.testing.assert_allclose(Banded.of(matrix).to_bins(by_band), by_band @ matrix, atol=1e-4)
    np.testing.assert_allclose(Banded.of(matrix).to_bands(by_bin), by_bin @ matrix.T, atol=1e-4)
