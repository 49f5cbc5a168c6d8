"""The fluxes of the lens galaxy and of its arcs in each band.

The model's own galaxy is too flexible for this: it takes up the outskirts of neighbours, and the smooth part of a ring.
So it is replaced by a Sérsic profile, which also accounts for the light beyond the cutout.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import gammainc, gammaincinv

from arcsift.lens_fit.components import Light, Rays
from arcsift.lens_fit.cutout import Plane
from arcsift.lens_fit.fitting import galaxy_shape, problem_of
from arcsift.lens_fit.least_squares import Fit

# A higher index than de Vaucouleurs's would trade its wings against the sky, and invent light beyond the cutout.
SERSIC_INDICES = (1.0, 2.0, 3.0, 4.0)
# Of the Gaussians that make up a Sérsic profile, in half-light radii.
WIDTHS = np.geomspace(0.008, 14, 18)


class Fluxes(NamedTuple):
    """In the units of a plane."""

    galaxy: float
    arcs: float


@cache
def sersic_shares(index: float) -> np.ndarray:
    """The share of the flux in each Gaussian, from a fit to the profile's curve of growth."""
    radii = np.geomspace(0.01, 40, 100)
    growth = gammainc(2 * index, gammaincinv(2 * index, 0.5) * radii ** (1 / index))
    enclosed = 1 - np.exp(-0.5 * (radii[:, None] / WIDTHS) ** 2)
    shares = nnls(enclosed / growth[:, None], np.ones(len(radii)), maxiter=1000)[0]
    return (shares / shares.sum()).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Sersic(Light):
    """Gaussians with fixed shares of one flux. The size is the half-light radius."""

    index: float

    def images(self, rays: Rays, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.tensordot(sersic_shares(self.index), super().images(rays), 1)[None][chosen]


def with_sersic_galaxy(fit: Fit) -> Fit:
    """The same mass, source and neighbours, with the Sérsic profile that fits best as the first light."""
    assert fit.mass
    x, y, e1, e2 = galaxy_shape(fit)
    values, scatter = np.array([x, y, np.log(0.7 * fit.mass.einstein_radius), e1, e2]), np.array([1, 1, 0.5, 0.2, 0.2])
    others, trials = [light for light, _ in fit.with_role("source", "neighbour")], []
    for index in SERSIC_INDICES:
        galaxy = Sersic(values, values, scatter, "galaxy", tuple(WIDTHS), index)
        trials.append(Fit(fit.problem, fit.mass, [galaxy, *others]).improved([galaxy], 4))
    return min(trials, key=lambda trial: trial.cost)


def band_fluxes(fit: Fit, band: Plane) -> Fluxes:
    """A model from `with_sersic_galaxy` in one band, with only its fluxes fitted again."""
    sky_scatter = fit.problem.sky_scatter
    first = Fit(problem_of(band, band.light, sky_scatter), fit.mass, fit.lights)
    problem = problem_of(band, first.image("galaxy"), sky_scatter, first.image("source", "neighbour"))
    own = Fit(problem, fit.mass, fit.lights)
    return Fluxes(float(own.fluxes[0].sum()), float(own.image("source").sum()))
