"""The parts of a lens model: the mass that bends rays, and the Gaussians of light."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from lenstronomy.LensModel.Profiles.shear import Shear
from lenstronomy.LensModel.Profiles.sie import SIE

from arcsift.lens_fit.cutout import DRAWING_BLUR_PX

_SIE, _SHEAR = SIE(), Shear()
MOST_ELLIPTICITY = 0.75

Role = Literal["galaxy", "neighbour", "source"]


@dataclass(frozen=True, eq=False)
class Parameters:
    """Numbers to fit, each with a Gaussian prior."""

    values: np.ndarray
    expected: np.ndarray
    scatter: np.ndarray

    def at(self, values: np.ndarray) -> Self:
        return replace(self, values=values)

    @property
    def penalty(self) -> float:
        return float(np.sum(((self.values - self.expected) / self.scatter) ** 2))


class Rays(NamedTuple):
    """Where the ray of each pixel lands, and the covariance that the drawing blur has there."""

    x: np.ndarray
    y: np.ndarray
    xx: np.ndarray | float = DRAWING_BLUR_PX**2
    xy: np.ndarray | float = 0.0
    yy: np.ndarray | float = DRAWING_BLUR_PX**2


def bounded(e1: float, e2: float) -> tuple[float, float]:
    """An ellipticity (1 − q) / (1 + q) in two components, kept away from a line."""
    excess = max(float(np.hypot(e1, e2)) / MOST_ELLIPTICITY, 1)
    return e1 / excess, e2 / excess


@dataclass(frozen=True, eq=False)
class Mass(Parameters):
    """The values are x, y, the logarithm of the Einstein radius, two of ellipticity and two of shear."""

    @property
    def einstein_radius(self) -> float:
        return float(np.exp(self.values[2]))

    def deflection(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        x0, y0, _, e1, e2, shear1, shear2 = self.values.tolist()
        sie = _SIE.derivatives(x, y, self.einstein_radius, *bounded(e1, e2), x0, y0)
        return np.add(sie, _SHEAR.derivatives(x, y, shear1, shear2, x0, y0))

    def rays(self, x: np.ndarray, y: np.ndarray) -> Rays:
        """For a square grid of unit spacing."""
        u, v = (np.array([x, y]) - self.deflection(x.astype(float), y.astype(float))).astype(np.float32)
        (du_dy, du_dx), (dv_dy, dv_dx), blur = np.gradient(u), np.gradient(v), np.float32(DRAWING_BLUR_PX**2)
        return Rays(
            u, v, blur * (du_dx**2 + du_dy**2), blur * (du_dx * dv_dx + du_dy * dv_dy), blur * (dv_dx**2 + dv_dy**2)
        )


@dataclass(frozen=True, eq=False)
class Light(Parameters):
    """Concentric Gaussians of one shape. The values are x, y, the logarithm of a size, and two of ellipticity."""

    role: Role
    widths: tuple[float, ...]
    """Of each Gaussian, in units of the size."""

    @cached_property
    def sigmas(self) -> np.ndarray:
        return np.exp(np.clip(self.values[2], -4, 5)) * np.array(self.widths)

    def tangential_ellipticity(self, reach: float) -> float:
        """The part of its ellipticity that runs round the cutout's middle, or 0. It fades beyond `reach`."""
        place, shape = complex(*self.values[:2]), complex(*bounded(*self.values[3:]))
        return max(-(shape * np.exp(-2j * np.angle(place))).real, 0) / (1 + (abs(place) / reach) ** 6)

    def images(self, rays: Rays, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The surface brightness at `rays` of each chosen Gaussian, for a flux of 1."""
        x0, y0, _, e1, e2 = self.values.tolist()
        e1, e2 = bounded(e1, e2)
        square = e1 * e1 + e2 * e2
        variances = (self.sigmas[chosen, None, None] ** 2 / (1 - square)).astype(np.float32)
        xx, yy = variances * (1 + square + 2 * e1) + rays.xx, variances * (1 + square - 2 * e1) + rays.yy
        xy, dx, dy = variances * (2 * e2) + rays.xy, rays.x - x0, rays.y - y0
        inverse = 1 / np.maximum(xx * yy - xy * xy, np.float32(1e-9))
        exponent = (xy * (dx * dy) - 0.5 * (yy * (dx * dx) + xx * (dy * dy))) * inverse
        # Smaller values would be denormal numbers, which are a hundred times slower.
        return np.exp(np.clip(exponent, -25, 0)) * (np.sqrt(inverse) / np.float32(2 * np.pi))


def clump(role: Role, x: float, y: float, size: float) -> Light:
    """A knot of a source, with a core and wings, or an unlensed object, which may be as peaked as an elliptical."""
    values, widths = np.array([x, y, np.log(size), 0, 0]), (0.8, 2.0) if role == "source" else (0.3, 0.8, 1.9, 4.5)
    return Light(values, values, np.array([30, 30, 1.0, 0.3, 0.3]), role, widths)


def galaxy_parts(half_side: float) -> tuple[Light, ...]:
    """Two sets of Gaussians that span all scales. With a shape each, they follow a disc in a bulge, or a twist."""
    widths = np.geomspace(0.5, 0.9 * half_side, 2 * round(np.log(2 * half_side) / np.log(1.75)))
    prior = np.zeros(5), np.array([2, 2, 0.01, 0.3, 0.3])
    return tuple(Light(np.zeros(5), *prior, "galaxy", tuple(widths[first::2])) for first in (0, 1))
