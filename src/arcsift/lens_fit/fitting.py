"""From a cutout to its best lens models, with no mask or starting point from the user.

1. The galaxy is fitted, with unlensed clumps for whatever lies around it. This is also the model without lensing.
2. A coarse grid gives starting points for several Einstein radii.
3. Each is fitted with one clump in the source plane. The better ones get more clumps, lensed or not, while that helps.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from arcsift.lens_fit.components import Light, Role, clump, galaxy_parts
from arcsift.lens_fit.cutout import Plane
from arcsift.lens_fit.least_squares import COMPONENT_COST, Fit, Problem
from arcsift.lens_fit.starts import MassPrior, Start, best_starts

# No simple model is exact. These shares of the galaxy's light, and of the other light, are added to the noise.
GALAXY_ERROR, CLUMP_ERROR = 0.03, 0.08
MOST_UNLENSED_CLUMPS = 14
STARTS = 10
# How many models go into each round of adding a clump.
SURVIVORS = (6, 5, 4, 3, 3, 3, 3, 2, 2)
# Radii that differ by less than this, in the logarithm, are one solution.
SAME_RADIUS = 0.06
# An object beyond this many Einstein radii is a neighbour: it could have no second image.
NEIGHBOUR_RADII = 2.1
# Unlensed light this near the middle is the galaxy's own.
CORE_PX = 3.0
# A neighbour can soak up any knot of an arc, and would then keep the source from growing. So a lensed clump is chosen
# unless a neighbour gains this many times as much.
SOURCE_FAVOUR = 2.0
CLUMP_SIZES_PX = (1.0, 2.0, 4.0)


class Solutions(NamedTuple):
    unlensed: Fit
    lensed: list[Fit]
    """Best first."""
    fwhm_px: float


def _light_above(plane: Plane, galaxy: np.ndarray) -> np.ndarray:
    """What the data show beyond the galaxy, smoothed, and less what noise alone would give."""
    return cv2.GaussianBlur((plane.light - galaxy) * plane.valid, (0, 0), 1.0) - 0.5


def problem_of(
    plane: Plane,
    galaxy: np.ndarray,
    sky_scatter: float,
    rest: np.ndarray | None = None,
    rest_error: float = CLUMP_ERROR,
) -> Problem:
    """With the noise that this galaxy and the `rest` of the light add. By default, the rest is what the data show."""
    if rest is None:
        rest = _light_above(plane, galaxy)
    galaxy, rest = np.maximum(galaxy, 0), np.maximum(rest, 0)
    variance = 1 + plane.shot_noise * (galaxy + rest) + (GALAXY_ERROR * galaxy) ** 2 + (rest_error * rest) ** 2
    return Problem(plane, variance**-0.5, sky_scatter)


def _galaxy_alone(plane: Plane, sky_scatter: float) -> Fit:
    """Light above the model loses its weight at each round, so that arcs and neighbours do not pull the galaxy."""
    lights, galaxy = list(galaxy_parts(len(plane.light) / 2)), cv2.GaussianBlur(plane.light, (0, 0), 1.0)
    is_outer = np.hypot(*plane.grid) > CORE_PX
    for _ in range(4):
        rest = _light_above(plane, galaxy) * is_outer
        fit = Fit(problem_of(plane, galaxy, sky_scatter, rest, rest_error=1), None, lights).improved(lights, 2)
        lights, galaxy = list(fit.lights), fit.image("galaxy") + fit.sky
    return Fit(problem_of(plane, galaxy, sky_scatter), None, lights)


def _best_place(projections: np.ndarray, precisions: np.ndarray) -> tuple[float, int, int, float]:
    """(gain in χ², column, row, size) of the round Gaussian that best fits a map of residual × precision."""
    options = []
    for size in CLUMP_SIZES_PX:
        sums = np.maximum(cv2.GaussianBlur(projections, (0, 0), size, borderType=cv2.BORDER_CONSTANT), 0)
        norms = cv2.GaussianBlur(precisions, (0, 0), size / 2**0.5, borderType=cv2.BORDER_CONSTANT)
        gains = 4 * np.pi * size**2 * sums**2 / (norms + 1e-3)
        row, column = np.unravel_index(gains.argmax(), gains.shape)
        options.append((float(gains.max()), int(column), int(row), size))
    return max(options)


def _new_clumps(fit: Fit) -> Iterator[Light]:
    """Where the residual most wants a neighbour and, if there is a mass, a further clump of the source."""
    weights = fit.problem.weights
    half, maps = len(weights) // 2, (fit.residual.reshape(weights.shape) * weights, weights**2)
    gain, column, row, size = _best_place(*maps)
    if gain > COMPONENT_COST / 2:
        role: Role = "neighbour" if np.hypot(column - half, row - half) >= CORE_PX else "galaxy"
        yield clump(role, column - half, row - half, 0.8 * size)
    if fit.mass:
        # The source plane is looked at in cells of half a pixel, since its images are magnified.
        rays, side = fit.problem.rays(fit.mass), len(weights)
        columns, rows = (np.round(2 * each + half).astype(int) for each in rays[:2])
        inside = (columns >= 0) & (columns < side) & (rows >= 0) & (rows < side)
        cells = (rows * side + columns)[inside]
        gain, column, row, size = _best_place(
            *(np.bincount(cells, each[inside], side**2).reshape(side, side) for each in maps)
        )
        if gain > COMPONENT_COST / 2:
            yield clump("source", (column - half) / 2, (row - half) / 2, 0.4 * size)


def _with_another_clump(fit: Fit) -> Fit:
    """The same fit if no further clump earns its place."""
    trials = [Fit(fit.problem, fit.mass, [*fit.lights, new]).improved([new], 3, 3) for new in _new_clumps(fit)]

    def merit(trial: Fit) -> float:
        gain = fit.cost - trial.cost
        return SOURCE_FAVOUR * gain if gain > 0 and trial.lights[-1].role == "source" else gain

    if not trials or (best := max(trials, key=merit)).cost > fit.cost + COMPONENT_COST / 2:
        return fit
    best = best.improved(_lensing_parts(best) + best.lights[-1:], 4, 3) if fit.mass else best  # type: ignore[operator]
    return best if best.cost < fit.cost else fit


def _lensing_parts(fit: Fit) -> list:
    return [fit.mass, *(light for light in fit.lights if light.role == "source")]


def _unlensed(fit: Fit) -> Fit:
    for _ in range(MOST_UNLENSED_CLUMPS):
        if (grown := _with_another_clump(fit)) is fit:
            break
        fit = grown
    fit = fit.improved(fit.lights, 5, 3)
    lights = [replace(each, role="galaxy") if np.hypot(*each.values[:2]) < CORE_PX else each for each in fit.lights]
    return Fit(fit.problem, None, lights)


def galaxy_shape(fit: Fit) -> np.ndarray:
    """(x, y, e1, e2): the centre of its core, and the shape of its light."""
    parts = fit.with_role("galaxy")[:2]
    cores, bodies = (
        np.array([np.sum(fluxes / light.sigmas**power) for light, fluxes in parts]) + 1e-9 for power in (2, 1)
    )
    values = np.array([light.values for light, _ in parts])
    return np.append(cores @ values[:, :2] / cores.sum(), bodies @ values[:, 3:] / bodies.sum())


def _distinct[Model: (Start, Fit)](ranked: Iterable[Model], least_difference: float) -> list[Model]:
    """Those whose Einstein radius differs from every better one's by this much, in the logarithm."""
    kept: list[Model] = []
    for model in ranked:
        if all(abs(model.mass.values[2] - other.mass.values[2]) > least_difference for other in kept):  # type: ignore[union-attr]
            kept.append(model)
    return kept


def _with_needed(fit: Fit, offered: Iterable[Light]) -> Fit:
    """With those of the offered lights that lower the cost."""
    for light in offered:
        fit = min(fit, Fit(fit.problem, fit.mass, [*fit.lights, light]), key=lambda each: each.cost)
    return fit


def _without_needless(fit: Fit) -> Fit:
    """Without the neighbours that lensed light has taken the place of."""
    for light, _ in fit.with_role("neighbour"):
        others = [each for each in fit.lights if each is not light]
        fit = min(fit, Fit(fit.problem, fit.mass, others), key=lambda each: each.cost)
    return fit


def _from_start(unlensed: Fit, start: Start) -> Fit:
    mass, radius = start.mass, start.mass.einstein_radius
    kept = [
        light
        for light in unlensed.lights
        if light.role == "galaxy" or np.hypot(*(light.values[:2] - mass.values[:2])) > NEIGHBOUR_RADII * radius
    ]
    fit = Fit(unlensed.problem, mass, [*kept, clump("source", *start.source)])
    return fit.improved(_lensing_parts(fit), 8, 3)


def _grown(fit: Fit) -> Fit:
    """With another clump, or else with a neighbour taken for a lensed image. The same fit if neither helps."""
    if (grown := _with_another_clump(fit)) is not fit:
        return _without_needless(grown)
    assert fit.mass
    trials = [fit]
    for light, _ in fit.with_role("neighbour"):
        place = light.values[:2]
        if 0.5 < np.hypot(*(place - fit.mass.values[:2])) / fit.mass.einstein_radius < NEIGHBOUR_RADII:
            x, y = place - fit.mass.deflection(place[:1], place[1:])[:, 0]
            new = clump("source", x, y, 0.5 * np.exp(light.values[2]))
            trial = Fit(fit.problem, fit.mass, [*(each for each in fit.lights if each is not light), new])
            trials.append(trial.improved(_lensing_parts(trial), 4, 3))
    return min(trials, key=lambda each: each.cost)


def _finished(fit: Fit, rivals: list[Fit]) -> Fit:
    """With the unlensed light that its rivals have found, so that they differ only in lensing, and all parts fitted."""
    offered = [light for rival in rivals for light, _ in rival.with_role("galaxy", "neighbour")]
    fit = _with_needed(fit, [light for light in dict.fromkeys(offered) if light not in fit.lights])
    return _without_needless(fit.improved(fit.parts, 8))


def _best_distinct(fits: list[Fit], count: int) -> list[Fit]:
    return _distinct(sorted(fits, key=lambda fit: fit.cost), SAME_RADIUS / 2)[:count]


def fit_lens(plane: Plane, prior: MassPrior, fwhm_px: float, sky_scatter: float) -> Solutions:
    alone = _galaxy_alone(plane, sky_scatter)
    unlensed = _unlensed(alone)
    rest = plane.light - unlensed.image("galaxy") - unlensed.sky
    starts = best_starts(rest, unlensed.problem.weights, galaxy_shape(unlensed), prior, fwhm_px / 2.355)
    spread = _distinct(sorted(starts, key=lambda start: -start.gain), 1.4 * SAME_RADIUS)[:STARTS]
    fits = [fit for start in spread if prior.allows((fit := _from_start(unlensed, start)).mass)]
    complete: set[Fit] = set()
    for count in SURVIVORS:
        before = _best_distinct(fits, count)
        fits = [fit if fit in complete else _grown(fit) for fit in before]
        complete |= set(fits) & set(before)
    fits = [_finished(fit, [unlensed, *fits]) for fit in _best_distinct(fits, 2)]
    fits = sorted((fit for fit in fits if prior.allows(fit.mass)), key=lambda fit: fit.cost)
    # A neighbour that only a lens model has found must not count as evidence of lensing.
    found = [light for fit in fits[:1] for light, _ in fit.with_role("neighbour")]
    return Solutions(_with_needed(unlensed, found), fits, fwhm_px)
