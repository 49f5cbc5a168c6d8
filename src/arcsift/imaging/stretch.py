"""Grey-scale transformations."""

import numpy as np

PICTURE_CURVATURE = 3.0


def asinh(values: np.ndarray) -> np.ndarray:
    """np.arcsinh, which is vectorised only for AVX-512, at under half its cost elsewhere."""
    size = np.abs(values)
    return np.copysign(np.log(size + np.sqrt(size * size + 1)), values)


def noise_asinh(signal_to_noise: np.ndarray) -> np.ndarray:
    """asinh in units of the sky noise: linear up to 2σ, logarithmic above, and free of the flux unit."""
    return asinh(signal_to_noise / 2)


def paper_asinh(data: np.ndarray) -> np.ndarray:
    """Equations 12 and 13 of the CSST paper. The result depends on the flux unit and on the lowest pixel."""
    low, high = float(data.min()), float(data.max())
    if high <= max(low, 0):
        return np.zeros_like(data)
    scale_factor = float(np.arcsinh(0.5 * (high - low) / high))
    return np.arcsinh(0.5 * (data - low) / (2 * scale_factor))


def min_max(data: np.ndarray) -> np.ndarray:
    """No transformation but a linear map onto 0 to 1."""
    return (data - data.min()) / (float(np.ptp(data)) or 1.0)


STRETCHES = {"noise": noise_asinh, "paper": paper_asinh, "linear": min_max}


def unstretch(picture: np.ndarray) -> np.ndarray:
    """Roughly linear light from picture values of 0 to 1. The true stretch is unknown, so a typical asinh is undone."""
    growth = np.exp(PICTURE_CURVATURE * picture)  # np.sinh is vectorised only for AVX-512.
    return (growth - 1 / growth) / (2 * PICTURE_CURVATURE)


def restretch(light: np.ndarray) -> np.ndarray:
    """The inverse of `unstretch`."""
    return asinh(PICTURE_CURVATURE * light) / PICTURE_CURVATURE
