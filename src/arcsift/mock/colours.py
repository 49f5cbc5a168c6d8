"""Galaxy and star colours, from smooth spectra that follow type and redshift."""

import numpy as np

from arcsift.mock.cosmology import Real, distance_modulus

# A catalogue holds magnitudes at these wavelengths (NUV, LSST ugrizy, J, H), and a band's is interpolated.
WAVELENGTHS = np.array([2300.0, 3670, 4830, 6220, 7550, 8690, 9710, 12500, 17000])
R_BAND, I_BAND = 3, 4

# Broad-band AB magnitude against rest wavelength, relative to the r band, of an old population and a starburst.
_REST = np.log([700.0, 950, 1300, 2000, 2700, 3200, 3650, 4300, 5000, 6220, 8000, 10000, 17000])
_OLD = np.array([10.0, 8.0, 6.3, 5.6, 4.3, 2.9, 2.15, 1.05, 0.5, 0.0, -0.42, -0.7, -0.95])
_YOUNG = np.array([5.0, 1.9, 0.95, 0.85, 0.8, 0.75, 0.62, 0.2, 0.08, 0.0, -0.05, -0.05, 0.15])


def magnitudes_minus_absolute(z: Real, young_share: Real) -> np.ndarray:
    """Apparent magnitude at WAVELENGTHS minus absolute r magnitude, where a starburst gives this share of r light."""
    z, share = np.asarray(z)[..., None], np.asarray(young_share)[..., None]
    rest = np.log(WAVELENGTHS / (1 + z))
    old, young = (10 ** (-0.4 * np.interp(rest, _REST, spectrum)) for spectrum in (_OLD, _YOUNG))
    return distance_modulus(z) - 2.5 * np.log10((1 + z) * (share * young + (1 - share) * old))


def star_colours(temperature_k: float) -> np.ndarray:
    """A black body's magnitudes at WAVELENGTHS, relative to the i band."""
    magnitudes = 2.5 * np.log10(WAVELENGTHS**3 * np.expm1(1.4388e8 / (WAVELENGTHS * temperature_k)))
    return magnitudes - magnitudes[I_BAND]


def nanomaggies(magnitudes: np.ndarray, wavelengths: np.ndarray) -> np.ndarray:
    """Flux in bands at `wavelengths`, from magnitudes at WAVELENGTHS (last axis)."""
    position = np.interp(np.log(wavelengths), np.log(WAVELENGTHS), np.arange(len(WAVELENGTHS)))
    low = np.minimum(position.astype(int), len(WAVELENGTHS) - 2)
    part = position - low
    return 10 ** (-0.4 * (magnitudes[..., low] * (1 - part) + magnitudes[..., low + 1] * part - 22.5))


def tilt(wavelengths: np.ndarray, slope: Real) -> np.ndarray:
    """A factor per band that is 1 in the i band; a positive slope makes light bluer."""
    return (WAVELENGTHS[I_BAND] / wavelengths) ** np.asarray(slope)[..., None]
