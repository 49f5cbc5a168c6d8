"""The level and noise of the sky, measured from the pixels alone."""

import numpy as np

MAD_TO_SIGMA = 1.4826
SAMPLE_SIZE = 20_000


def median(values: np.ndarray) -> float:
    """The middle of a flat array without NaN, at a fraction of np.median's overhead."""
    return float(np.partition(values, values.size // 2)[values.size // 2])


def robust_sigma(deviations: np.ndarray) -> float:
    """The σ of zero-mean Gaussian values among outliers. NaN is left out, and no values give 0."""
    size = np.abs(deviations[np.isfinite(deviations)])
    if not size.size:
        return 0.0
    # The mean under a generous clip varies smoothly where the median of integer data jumps.
    kept = size[size <= 3 * MAD_TO_SIGMA * (median(size) or size.mean())]
    return float(kept.mean() / 0.7912)


def _stride(plane: np.ndarray) -> int:
    return max(1, int(np.sqrt(plane.size / SAMPLE_SIZE)))


def pixel_noise(plane: np.ndarray, lag: int = 2) -> float:
    """The noise of one pixel, from second differences `lag` px apart, which cancel smooth light.

    This holds where one galaxy fills the image and no pixel shows bare sky.
    """
    step = _stride(plane)
    rows = plane[::step]
    curvature = rows[:, : -2 * lag : step] - 2 * rows[:, lag:-lag:step] + rows[:, 2 * lag :: step]
    return robust_sigma(curvature) / 6**0.5


def noise_correlation(halved: np.ndarray) -> float:
    """How many times noisier than white a plane of unit pixel noise is, from its means over 2 × 2 pixels."""
    return max(2 * pixel_noise(halved), 1.0)


def sky_level(plane: np.ndarray, noise: float) -> float:
    """The level of the empty sky: a mean around the mode, which sources pull less than the median."""
    step = _stride(plane)
    values = plane[::step, ::step]
    values = np.sort(values[np.isfinite(values)]).astype(float)
    if not values.size:
        return 0.0
    level = values[values.size // 3]
    for _ in range(5):
        low, high = np.searchsorted(values, level - 2.5 * noise), np.searchsorted(values, level + 2.5 * noise, "right")
        level = values[low:high].mean() if high > low else level
    return float(level)
