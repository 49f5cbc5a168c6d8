"""A smooth model of the galaxy at the centre of a stamp, whose removal shows the arcs under its light."""

import numpy as np
from numba import njit

from arcsift.imaging.stretch import asinh

RADIAL_TERMS = 7
TERMS = RADIAL_TERMS + 14


@njit(cache=True, fastmath=True)
def _ellipse(light: np.ndarray, valid: np.ndarray) -> tuple[float, float, float, float]:
    """Centre and ellipticity components of the middle galaxy, from moments under an adaptive Gaussian weight."""
    side = light.shape[0]
    middle = (side - 1) / 2
    x0 = y0 = middle
    e1 = e2 = 0.0
    for sigma in (1.5, 1.5, side / 16, side / 16, side / 16):
        total = sx = sy = sxx = sxy = syy = 1e-9
        reach = int(4 * sigma) + 1
        for row in range(max(0, side // 2 - reach), min(side, side // 2 + reach)):
            for column in range(max(0, side // 2 - reach), min(side, side // 2 + reach)):
                dx, dy = column - x0, row - y0
                r2 = (1 - e1) * dx * dx + (1 + e1) * dy * dy - 2 * e2 * dx * dy
                weight = valid[row, column] * max(light[row, column], 0.0) * np.exp(-r2 / (2 * sigma * sigma))
                total += weight
                sx, sy = sx + weight * dx, sy + weight * dy
                sxx, sxy, syy = sxx + weight * dx * dx, sxy + weight * dx * dy, syy + weight * dy * dy
        if sigma == 1.5:
            x0 = min(max(x0 + 1.5 * sx / total, middle - 1), middle + 1)
            y0 = min(max(y0 + 1.5 * sy / total, middle - 1), middle + 1)
        else:
            e1, e2 = 1.1 * (sxx - syy) / (sxx + syy), 2.2 * sxy / (sxx + syy)
            excess = max(np.hypot(e1, e2) / 0.8, 1.0)
            e1, e2 = e1 / excess, e2 / excess
    return x0, y0, e1, e2


@njit(cache=True, fastmath=True)
def _basis(side: int, x0: float, y0: float, e1: float, e2: float) -> np.ndarray:
    """Polynomials in log elliptical radius, with low orders for the change of ellipticity, boxiness and a tilt."""
    basis = np.empty((TERMS, side * side), np.float32)
    span = np.log(1 + (side / 2) ** 2)
    for row in range(side):
        for column in range(side):
            dx, dy = column - x0, row - y0
            r2 = (1 - e1) * dx * dx + (1 + e1) * dy * dy - 2 * e2 * dx * dy
            u = 2 * np.log(1 + r2 / 2) / span - 1
            soft = dx * dx + dy * dy + 4
            cos2, sin2 = (dx * dx - dy * dy) / soft, 2 * dx * dy / soft
            terms = basis[:, row * side + column]
            terms[0], terms[1] = 1, u
            for order in range(2, RADIAL_TERMS):
                terms[order] = 2 * u * terms[order - 1] - terms[order - 2]
            for order in range(3):
                terms[RADIAL_TERMS + order] = cos2 * terms[order]
                terms[RADIAL_TERMS + 3 + order] = sin2 * terms[order]
            terms[-8], terms[-7] = 4 * dx / soft**2, 4 * dy / soft**2
            terms[-6], terms[-5] = (cos2 * cos2 - sin2 * sin2) * (1 - u), 2 * cos2 * sin2 * (1 - u)
            terms[-4], terms[-3], terms[-2], terms[-1] = dx / soft, dy / soft, dx / side, dy / side
    return basis


@njit(cache=True, fastmath=True, error_model="numpy")
def _robust_fit(basis: np.ndarray, target: np.ndarray, scatter: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The fitted values. Pixels above the fit lose weight at each round."""
    prior = valid / (scatter + np.float32(0.1))
    weights, weighted, normal = prior.copy(), np.empty_like(prior), np.empty((TERMS, TERMS), np.float32)
    for _ in range(3):
        for row in range(TERMS):
            for pixel in range(len(target)):
                weighted[pixel] = weights[pixel] * basis[row, pixel]
            for column in range(row + 1):
                total = np.float32(row == column)
                for pixel in range(len(target)):
                    total += weighted[pixel] * basis[column, pixel]
                normal[row, column] = normal[column, row] = total
        fitted = np.linalg.solve(normal, basis @ (weights * target)) @ basis
        for pixel in range(len(target)):
            excess = max((target[pixel] - fitted[pixel]) / scatter[pixel] - np.float32(0.7), np.float32(0))
            weights[pixel] = prior[pixel] / (np.float32(1) + excess * excess)
    return fitted


def galaxy_model(light: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The smooth elliptical light centred in the square stamp `light`, which is in units of its noise.

    The fit is linear in asinh(light), where a galaxy's profile is a gentle curve. Arcs and neighbours are left in the
    residual.
    """
    # Where the galaxy fills the stamp, its outskirts lie far below zero, and asinh would put a step in its profile.
    seen = light[valid] if valid.any() else light.ravel()
    lift = 2 * max(0.0, -float(np.partition(seen, len(seen) // 30)[len(seen) // 30]) - 2.5)
    light = (light + lift).astype(np.float32, copy=False)
    target, scatter = asinh(light.ravel() / 3), np.sqrt(1 / (9 + light.ravel() ** 2) + 0.04**2)
    fitted = _robust_fit(_basis(len(light), *_ellipse(light, valid)), target, scatter, valid.ravel())
    grown = np.exp(np.clip(fitted, target.min(), target.max() + 0.2)).reshape(light.shape)
    return 1.5 * (grown - 1 / grown) - lift
