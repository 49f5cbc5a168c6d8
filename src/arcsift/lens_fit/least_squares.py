"""Fitting a model to a plane: non-negative fluxes exactly, and the other parameters by Levenberg–Marquardt."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from arcsift.lens_fit.components import Light, Mass, Rays
from arcsift.lens_fit.cutout import Plane

DERIVATIVE_STEP = 2e-3
# A component must lower χ² by this much to earn its place.
COMPONENT_COST = 25.0
# An unlensed neighbour is seldom stretched along a circle round the lens, as an arc is. This is added to the cost for
# each unit of such ellipticity, and fades beyond this share of the way to the cutout's edge.
TANGENTIAL_COST, TANGENTIAL_REACH = 80.0, 0.75
# Lenses are found by their magnified arcs, so the source is expected within about this many Einstein radii of the mass.
SOURCE_OFFSET_RADII = 0.35


class Problem:
    """A plane, and the weight of each of its pixels, which is 1 / σ."""

    def __init__(self, plane: Plane, weights: np.ndarray, sky_scatter: float) -> None:
        """`sky_scatter` is how far the sky under the lens may be from the level that was subtracted."""
        self.plane, self.weights, self.sky_scatter = plane, (weights * plane.valid).astype(np.float32), sky_scatter
        self.data, self.straight = (plane.light * self.weights).ravel(), Rays(*plane.grid)
        self._rays: WeakKeyDictionary[Mass, Rays] = WeakKeyDictionary()
        self._unlensed: WeakKeyDictionary[Light, np.ndarray] = WeakKeyDictionary()

    def rays(self, mass: Mass | None, light: Light | None = None) -> Rays:
        if mass is None or (light and light.role != "source"):
            return self.straight
        if mass not in self._rays:
            self._rays[mass] = mass.rays(*self.plane.grid)
        return self._rays[mass]

    def seen(self, images: np.ndarray) -> np.ndarray:
        """A row for each image: blurred by the PSF, and weighted."""
        return (self.plane.blurred(images) * self.weights).reshape(len(images), -1)

    def basis(self, mass: Mass | None, light: Light) -> np.ndarray:
        if light.role == "source":
            return self.seen(light.images(self.rays(mass)))
        if light not in self._unlensed:
            self._unlensed[light] = self.seen(light.images(self.straight))
        return self._unlensed[light]


def _non_negative(normal: np.ndarray, projections: np.ndarray) -> np.ndarray:
    scale = 1 / np.sqrt(np.diag(normal) + 1e-20)
    root = cholesky(normal * np.outer(scale, scale) + 2e-6 * np.eye(len(scale)), check_finite=False)
    return scale * nnls(root, solve_triangular(root, scale * projections, trans="T"), maxiter=50 * len(scale))[0]


@dataclass(eq=False)
class Fit:
    """A model with the fluxes that suit it best."""

    problem: Problem
    mass: Mass | None
    lights: Sequence[Light]

    def __post_init__(self) -> None:
        problem, sky = self.problem, self.problem.weights.reshape(1, -1)
        bases = [problem.basis(self.mass, light) for light in self.lights]
        # The sky may be negative, so it has a column of each sign.
        self._basis = np.concatenate([*bases, sky, -sky])
        exact = self._basis.astype(float)
        self._normal = exact @ exact.T
        self._normal[[-2, -1], [-2, -1]] += problem.sky_scatter**-2
        self._amplitudes = _non_negative(self._normal, exact @ problem.data)
        *self.fluxes, sky_levels = np.split(self._amplitudes, np.cumsum([len(each) for each in bases]))
        self.residual = problem.data - (self._amplitudes @ exact).astype(np.float32)
        self.sky = float(sky_levels[0] - sky_levels[1])
        self.chi2 = float(np.sum(self.residual**2, dtype=float))
        self.cost = self.chi2 + (self.sky / problem.sky_scatter) ** 2 + sum(part.penalty for part in self.parts)
        reach = TANGENTIAL_REACH * len(problem.weights) / 2
        stretch = sum(light.tangential_ellipticity(reach) for light, _ in self.with_role("neighbour"))
        self.cost += COMPONENT_COST * len(self.lights) + TANGENTIAL_COST * stretch
        self.cost += min(self.source_offset() / SOURCE_OFFSET_RADII, 4) ** 2

    @cached_property
    def parts(self) -> list[Any]:
        return [*self.lights, *filter(None, [self.mass])]

    def with_role(self, *roles: str) -> list[tuple[Light, np.ndarray]]:
        return [(light, fluxes) for light, fluxes in zip(self.lights, self.fluxes) if light.role in roles]

    def source_offset(self) -> float:
        """Of the source's clumps from the mass, in Einstein radii, weighted by flux. It is 0 without lensed light."""
        clumps = [(light.values[:2], flux) for light, fluxes in self.with_role("source") if (flux := fluxes.sum())]
        if not (self.mass and clumps):
            return 0.0
        places, fluxes = zip(*clumps)
        return np.average(np.hypot(*(places - self.mass.values[:2]).T), weights=fluxes) / self.mass.einstein_radius

    def drawn(self, lights: Sequence[tuple[Light, np.ndarray]], mass: Mass | None) -> np.ndarray:
        """These lights with these fluxes, before the PSF."""
        image = np.zeros_like(self.problem.weights)
        for light, fluxes in lights:
            lit = fluxes > 0
            image += np.tensordot(fluxes[lit].astype(np.float32), light.images(self.problem.rays(mass, light), lit), 1)
        return image

    def image(self, *roles: str) -> np.ndarray:
        """The lights with these roles, as the telescope would see them."""
        return self.problem.plane.blurred(self.drawn(self.with_role(*roles), self.mass))

    def _derivatives(self, part: Light | Mass) -> list[np.ndarray]:
        """Of the model's light by each of the part's values, at fixed fluxes."""
        moved: list[Any] = [part.at(part.values + step) for step in DERIVATIVE_STEP * np.eye(len(part.values))]
        if isinstance(part, Mass):
            here, *there = (self.drawn(self.with_role("source"), mass) for mass in (part, *moved))
        else:
            fluxes = self.fluxes[self.lights.index(part)]
            here, *there = (self.drawn([(light, fluxes)], self.mass) for light in (part, *moved))
        return [(each - here) / np.float32(DERIVATIVE_STEP) for each in there]

    def linearised(self, free: Sequence[Light | Mass]) -> tuple[np.ndarray, np.ndarray]:
        """The curvature of the cost in the free parts' values, and its downhill slope, with the fluxes following."""
        jacobian = self.problem.seen(np.stack([each for part in free for each in self._derivatives(part)])).astype(
            float
        )
        lit = self._amplitudes > 0
        mixed, normal = self._basis[lit] @ jacobian.T, self._normal[np.ix_(lit, lit)]
        curvature = jacobian @ jacobian.T - mixed.T @ np.linalg.solve(normal + 1e-7 * np.diag(np.diag(normal)), mixed)
        offsets = np.concatenate([part.values - part.expected for part in free])
        precisions = np.concatenate([part.scatter**-2.0 for part in free])
        return curvature + np.diag(precisions), jacobian @ self.residual - precisions * offsets

    def _stepped(self, free: Sequence[Light | Mass], step: np.ndarray) -> Fit:
        own_steps = np.split(step, np.cumsum([len(part.values) for part in free]))
        moved: dict[Any, Any] = {part: part.at(part.values + own) for part, own in zip(free, own_steps)}
        return Fit(self.problem, moved.get(self.mass, self.mass), [moved.get(each, each) for each in self.lights])

    def improved(self, free: Collection[Light | Mass], steps: int, enough: float = 1.0) -> Fit:
        """With the free parts moved, until a step lowers the cost by less than `enough`."""
        fit, damping, numbers = self, 3e-3, [n for n, part in enumerate(self.parts) if part in free]
        for _ in range(steps):
            parts = [fit.parts[n] for n in numbers]
            curvature, slope = fit.linearised(parts)
            for _ in range(6):
                step = np.linalg.solve(curvature + damping * np.diag(np.diag(curvature)), slope)
                if (trial := fit._stepped(parts, step.clip(-6, 6))).cost < fit.cost:
                    break
                damping *= 6
            else:
                return fit
            gain, fit, damping = fit.cost - trial.cost, trial, damping / 6
            if gain < enough + 5e-4 * max(fit.chi2 - fit.residual.size, 0):
                break
        return fit
