"""All mock light is a sum of elliptical Gaussians, "blobs", which can be drawn exactly and quickly.

A set of blobs is an array with one row each: x, y, the covariance (xx, xy, yy), then the flux in each band.
"""

from functools import cache

import numpy as np
from numba import njit
from scipy.optimize import nnls
from scipy.special import gammainc, gammaincinv

from arcsift.mock.cosmology import Real

FLUX = slice(5, None)


def blobs(x: Real, y: Real, major: Real, minor: Real, angle: Real, flux: np.ndarray) -> np.ndarray:
    """Gaussians with σ = `major` along `angle` and `minor` across it. `flux` has bands on its last axis."""
    cos, sin = np.cos(angle), np.sin(angle)
    a2, b2 = np.square(major), np.square(minor)
    columns = x, y, a2 * cos**2 + b2 * sin**2, (a2 - b2) * cos * sin, a2 * sin**2 + b2 * cos**2
    rows = np.empty((*np.broadcast(*columns, flux[..., 0]).shape, 5 + flux.shape[-1]))
    for index, column in enumerate(columns):
        rows[..., index] = column
    rows[..., FLUX] = flux
    return rows if rows.ndim > 1 else rows[None]


def transform(light: np.ndarray, matrix: np.ndarray, x: float, y: float) -> np.ndarray:
    """Blobs mapped by a 2×2 matrix about the origin, then moved to (x, y). Fluxes are kept."""
    (a, b), (c, d) = matrix
    moved = light.copy()
    moved[:, :2] = light[:, :2] @ matrix.T + (x, y)
    squared = np.array([[a * a, 2 * a * b, b * b], [a * c, a * d + b * c, b * d], [c * c, 2 * c * d, d * d]])
    moved[:, 2:5] = light[:, 2:5] @ squared.T
    return moved


def inclination(axis_ratio: float, angle: float) -> np.ndarray:
    """The matrix that flattens a face-on disk and turns its major axis to `angle`."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin * axis_ratio], [sin, cos * axis_ratio]])


@cache
def sersic_mixture(index: float) -> tuple[np.ndarray, np.ndarray]:
    """Widths, in half-light radii, and flux shares of Gaussians whose sum is I ∝ exp(−b r^(1/n)).

    The fit is to the flux in logarithmic annuli, between the radii that hold 0.01% and 99.8% of the light.
    """
    b = gammaincinv(2 * index, 0.5)
    inner, outer = (gammaincinv(2 * index, [1e-4, 0.998]) / b) ** index
    edges = np.append(0, np.geomspace(inner, outer, 120))
    ratio = 1.35 if index < 1.5 else 1.8
    widths = 0.8493 * ratio ** np.arange(np.log(3 * inner) // np.log(ratio), np.log(outer / 1.5) / np.log(ratio))
    wanted = np.diff(gammainc(2 * index, b * edges ** (1 / index)))
    annuli = np.diff(-np.exp(-0.5 * (edges[:, None] / widths) ** 2), axis=0)
    shares = nnls(annuli / (wanted[:, None] + 2e-3), wanted / (wanted + 2e-3))[0]
    used = shares > 2e-5
    return widths[used], shares[used] / max(shares.sum(), 1)


def sersic(x: Real, y: Real, radius: Real, axis_ratio: Real, angle: Real, flux: np.ndarray, index: float) -> np.ndarray:
    """A Sérsic profile with half-light `radius` along its major axis. Arrays give one set of blobs per galaxy."""
    widths, shares = sersic_mixture(index)
    x, y, radius, axis_ratio, angle = (np.asarray(value)[..., None] for value in (x, y, radius, axis_ratio, angle))
    return blobs(x, y, radius * widths, radius * widths * axis_ratio, angle, flux[..., None, :] * shares[:, None])


@njit(cache=True, fastmath=True)
def paint(
    canvas: np.ndarray, light: np.ndarray, x0: float, y0: float, cell: float, floor: np.ndarray, blur: float
) -> None:
    """Add blobs, widened by a Gaussian of `blur` cells, to `canvas`, whose first cell is centred on (x0, y0).

    A blob is followed until it adds less than `floor` to a cell in every band.
    """
    bands, height, width = canvas.shape
    values = np.empty(width, np.float32)
    for blob in light:
        x, y = (blob[0] - x0) / cell, (blob[1] - y0) / cell
        xx, xy, yy = blob[2] / cell**2 + blur**2, blob[3] / cell**2, blob[4] / cell**2 + blur**2
        determinant = xx * yy - xy * xy
        peak = 1 / (2 * np.pi * np.sqrt(determinant))
        contrast = 0.0
        for band in range(bands):
            contrast = max(contrast, blob[5 + band] * peak / floor[band])
        # Small blobs are followed further: an arc is many thousands of them, each under the floor.
        reach2 = max(2 * np.log(max(contrast, 1e-9)), 14.0 if determinant < 100 else 0.0)
        row_variance = determinant / yy
        decay = np.exp(-1 / row_variance)
        half = np.sqrt(reach2 * yy)
        for row in range(int(max(np.ceil(y - half), 0.0)), int(min(np.floor(y + half) + 1, height))):
            dy = row - y
            middle = x + dy * xy / yy
            span = np.sqrt(max(reach2 - dy * dy / yy, 0.0) * row_variance)
            first, stop = int(max(np.ceil(middle - span), 0.0)), int(min(np.floor(middle + span) + 1, width))
            if stop <= first:
                continue
            # Along a row, the ratio of neighbouring values is itself geometric, so two exponentials serve the row.
            dx = first - middle
            value = peak * np.exp(-0.5 * (dy * dy / yy + dx * dx / row_variance))
            ratio = np.exp(-(dx + 0.5) / row_variance)
            for column in range(stop - first):
                values[column] = value
                value *= ratio
                ratio *= decay
            for band in range(bands):
                flux, line = np.float32(blob[5 + band]), canvas[band, row, first:stop]
                for column in range(stop - first):
                    line[column] += flux * values[column]


@njit(cache=True, fastmath=True)
def extent(light: np.ndarray, floor: np.ndarray) -> tuple[float, float, float, float]:
    """(x0, y0, x1, y1) around all that the blobs, in pixel units, add above `floor` per pixel."""
    x0 = y0 = 1e30
    x1 = y1 = -1e30
    for blob in light:
        xx, yy = blob[2] + 0.5, blob[4] + 0.5
        contrast = 1.0
        for band in range(len(floor)):
            contrast = max(contrast, blob[5 + band] / floor[band] / (2 * np.pi * np.sqrt(xx * yy - blob[3] ** 2)))
        half_x, half_y = np.sqrt(2 * np.log(contrast) * xx), np.sqrt(2 * np.log(contrast) * yy)
        x0, x1 = min(x0, blob[0] - half_x), max(x1, blob[0] + half_x)
        y0, y1 = min(y0, blob[1] - half_y), max(y1, blob[1] + half_y)
    return x0, y0, x1, y1


@njit(cache=True, fastmath=True)
def brightness(light: np.ndarray, x: np.ndarray, y: np.ndarray, blur: float) -> np.ndarray:
    """Flux per unit area at each point and in each band, with the blobs widened by a Gaussian of `blur`."""
    result = np.zeros((len(x), light.shape[1] - 5))
    for blob in light:
        xx, xy, yy = blob[2] + blur**2, blob[3], blob[4] + blur**2
        determinant = xx * yy - xy * xy
        peak = 1 / (2 * np.pi * np.sqrt(determinant))
        a, b, c = yy / determinant, -2 * xy / determinant, xx / determinant
        for point in range(len(x)):
            dx, dy = x[point] - blob[0], y[point] - blob[1]
            r2 = a * dx * dx + b * dx * dy + c * dy * dy
            if r2 < 18:
                value = peak * np.exp(-0.5 * r2)
                for band in range(result.shape[1]):
                    result[point, band] += value * blob[5 + band]
    return result
