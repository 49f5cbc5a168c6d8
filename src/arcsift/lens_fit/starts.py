"""Starting points for a fit: a coarse grid of masses, tried on the light that is left when the galaxy is removed."""

import math
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from arcsift.lens_fit.components import Mass

RADIUS_STEP = 1.045
SEEDS = 6
# Radii are tried this many σ to either side of the likely one, and at least this far in the logarithm. Further out,
# chance pairs of neighbours would win.
PRIOR_REACH, LEAST_REACH = 2.5, 0.65
SOURCE_SIZES = np.array([0.045, 0.09, 0.18])
"""In Einstein radii."""
# Of the ellipticity about the light's, and of the shear.
ELLIPTICITY_SCATTER, SHEAR_SCATTER = 0.09, 0.045
MOST_PIXELS = 3000
SHAPES = 40


class Start(NamedTuple):
    gain: float
    """By how much its lensed image of one round source lowers χ²."""
    mass: Mass
    source: tuple[float, float, float]
    """x, y and size."""


class MassPrior(NamedTuple):
    least_radius: float
    likely_radius: float
    greatest_radius: float
    radius_scatter: float
    """Of the logarithm of the Einstein radius, about the likely one."""
    offset: float
    """How far the mass's centre may lie from the galaxy's, in Einstein radii."""

    def allows(self, mass: Mass | None) -> bool:
        return mass is not None and 0.8 * self.least_radius < mass.einstein_radius < 1.2 * self.greatest_radius

    def mass_like(self, galaxy: np.ndarray, radius: float) -> Mass:
        """A mass that is expected to follow the light of a galaxy at (x, y, e1, e2), though somewhat rounder."""
        values, expected = (
            np.array([*galaxy[:2], np.log(each), *(0.8 * galaxy[2:]), 0, 0]) for each in (radius, self.likely_radius)
        )
        scatter = np.repeat(
            [self.offset * radius, self.radius_scatter, ELLIPTICITY_SCATTER, SHEAR_SCATTER], [2, 1, 2, 2]
        )
        return Mass(values, expected, scatter)


@njit(cache=True, fastmath=True)
def _gains(
    x: np.ndarray, y: np.ndarray, light: np.ndarray, precision: np.ndarray, seed: int, sizes: np.ndarray
) -> np.ndarray:
    """For each size of a source where the ray `seed` lands, given where all the pixels' rays do."""
    projections, norms = np.zeros(len(sizes)), np.full(len(sizes), 1e-9)
    for pixel in range(len(x)):
        square = (x[pixel] - x[seed]) ** 2 + (y[pixel] - y[seed]) ** 2
        for n in range(len(sizes) - 1, -1, -1):
            if square > 9 * sizes[n] ** 2:
                break
            value = (1 - square / (9 * sizes[n] ** 2)) ** 4
            projections[n] += value * precision[pixel] * light[pixel]
            norms[n] += value * value * precision[pixel]
    return np.maximum(projections, 0) ** 2 / norms


def _peaks(significance: np.ndarray) -> np.ndarray:
    smooth = cv2.GaussianBlur(significance, (0, 0), 1.0)
    rows = np.flatnonzero((smooth == cv2.dilate(smooth, np.ones((5, 5)))) & (smooth > 0))
    return rows[np.argsort(-smooth.flat[rows])]


def _shapes(unit: Mass, x: np.ndarray, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Shapes drawn from the prior, the same each time: the draw, where the shear alone sends the rays, and the
    deflection by the ellipsoid per unit of Einstein radius."""
    for draw in np.vstack([np.zeros(4), np.random.default_rng(0).normal(size=(SHAPES, 4))]):
        values = unit.values + np.append(np.zeros(3), draw) * unit.scatter
        per_radius = unit.at(np.append(values[:5], (0, 0))).deflection(x, y)
        yield np.append(np.zeros(3), draw), np.array([x, y]) - unit.at(values).deflection(x, y) + per_radius, per_radius


def best_starts(
    light: np.ndarray, weights: np.ndarray, galaxy: np.ndarray, prior: MassPrior, blur: float
) -> Iterator[Start]:
    """The best mass and source for each of a ladder of Einstein radii. `blur` is the PSF's σ."""
    side, step = len(light), max(len(light) / MOST_PIXELS**0.5, 1.0)
    shape = (round(side / step),) * 2
    precision = cv2.resize(weights**2, shape, interpolation=cv2.INTER_AREA)
    small = cv2.resize(light * weights**2, shape, interpolation=cv2.INTER_AREA) / (precision + 1e-9)
    line = (np.arange(shape[0]) + 0.5) * side / shape[0] - side / 2
    x, y = (each.ravel() for each in np.meshgrid(line, line))
    peaks, distances = _peaks(small * np.sqrt(precision)), np.hypot(x - galaxy[0], y - galaxy[1])
    shapes, small, precision = (
        list(_shapes(prior.mass_like(galaxy, 1), x, y)),
        small.ravel(),
        precision.ravel() * step**2,
    )
    for radius in RADIUS_STEP ** np.arange(
        math.log(prior.least_radius, RADIUS_STEP), math.log(prior.greatest_radius, RADIUS_STEP)
    ):
        if abs(math.log(radius / prior.likely_radius)) > max(PRIOR_REACH * prior.radius_scatter, LEAST_REACH):
            continue
        # A source's outer image lies between one and two Einstein radii from the centre.
        seeds = peaks[(distances[peaks] > 0.75 * radius) & (distances[peaks] < 1.9 * radius)][:SEEDS]
        sizes, trials = np.hypot(SOURCE_SIZES * radius, 0.5 * max(blur, step)), []
        for draw, sheared, per_radius in shapes:
            u, v = sheared - radius * per_radius
            for seed in seeds:
                gains = _gains(u, v, small, precision, seed, sizes) - draw @ draw
                trials.append((gains.max(), draw, (u[seed], v[seed], 0.7 * SOURCE_SIZES[gains.argmax()] * radius)))
        if trials:
            (gain, draw, source), mass = max(trials, key=itemgetter(0)), prior.mass_like(galaxy, radius)
            yield Start(gain, mass.at(mass.values + draw * mass.scatter), source)
