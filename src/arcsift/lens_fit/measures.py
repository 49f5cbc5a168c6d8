"""What a lens model says: its Einstein radius with an error, its shape and magnification, and fluxes in each band."""

from typing import NamedTuple

import numpy as np
from lenstronomy.LensModel.lens_model import LensModel
from lenstronomy.LensModel.Solver.lens_equation_solver import LensEquationSolver
from lenstronomy.Util.param_util import ellipticity2phi_q
from scipy.optimize import least_squares
from scipy.special import gammainc, gammaincinv, softmax

from arcsift.lens_fit.components import Mass, Rays, bounded
from arcsift.lens_fit.cutout import Plane
from arcsift.lens_fit.fitting import Solutions, problem_of
from arcsift.lens_fit.least_squares import Fit

# What remains of the radius's relative error at any S/N, since no lens is exactly an isothermal ellipsoid.
MODEL_ERROR = 0.01
# The formal error is too small by this factor, since it holds the number and kind of the clumps fixed.
FORMAL_ERROR_FACTOR = 2.0
# The mass of neighbours within this many Einstein radii is not modelled. This share of theirs is added to the error.
COMPANION_RADII, COMPANION_ERROR = 1.8, 0.06
# Where the ring is barely resolved, a wrong radius can be made to fit by an unlikely mass. For each σ that the mass
# lies from its priors, this share of the PSF's width is added to the error.
UNLIKELY_MASS_ERROR = 0.05
LARGEST_ERROR, UNKNOWN_RADIUS_ERROR = 0.2, 0.4
LEAST_ARC_SNR, LEAST_GAIN = 6.0, 0.0
# A rival solution counts as if its cost were this many times nearer to the best's.
RIVAL_TEMPERING = 2.0
SOURCE_SIDE_PX = 60


class Fluxes(NamedTuple):
    """In the units of a plane."""

    galaxy: float
    arcs: float


def arc_snr(fit: Fit) -> float:
    """Of the lensed light against the noise alone, without the allowance for the model's errors."""
    plane = fit.problem.plane
    variance = 1 + plane.shot_noise * np.maximum(fit.image("galaxy"), 0)
    return float(np.sqrt(np.sum(fit.image("source") ** 2 * plane.valid / variance)))


def _companions_share(fit: Fit) -> float:
    """The Einstein radius of the neighbours near the ring over the galaxy's, if it grows as the root of the light."""
    assert fit.mass
    distances = np.hypot(*fit.problem.plane.grid) / fit.mass.einstein_radius
    companions, galaxy = (fit.image(role)[distances < COMPANION_RADII].sum() for role in ("neighbour", "galaxy"))
    return float(np.sqrt(np.clip(companions / max(galaxy, 1e-9), 0, 1)))


def relative_error(solutions: Solutions) -> float:
    """Of the Einstein radius: the fit's own, that from rival solutions, and that of the model."""
    best = solutions.lensed[0]
    assert best.mass
    formal = FORMAL_ERROR_FACTOR * np.sqrt(abs(np.linalg.inv(best.linearised(best.parts)[0])[-5, -5]))
    radii = np.array([fit.mass.values[2] for fit in solutions.lensed if fit.mass])
    # The model without lensing is a rival too. If it is right, the radius is as good as unknown.
    offsets, costs = (
        np.append(radii - radii[0], UNKNOWN_RADIUS_ERROR),
        [fit.cost for fit in (*solutions.lensed, solutions.unlensed)],
    )
    rivals = np.sqrt(softmax(np.divide(costs, -2 * RIVAL_TEMPERING)) @ offsets**2)
    unlikely = UNLIKELY_MASS_ERROR * np.sqrt(best.mass.penalty) * solutions.fwhm_px / best.mass.einstein_radius
    return float(np.linalg.norm([formal, rivals, unlikely, MODEL_ERROR, COMPANION_ERROR * _companions_share(best)]))


def doubt_about(solutions: Solutions) -> str | None:
    """Why the data do not constrain the lens, or None if they do."""
    if not solutions.lensed or arc_snr(solutions.lensed[0]) < LEAST_ARC_SNR:
        return "no lensed light stands out from the noise"
    if solutions.unlensed.cost - solutions.lensed[0].cost < LEAST_GAIN:
        return "a model without lensing fits as well"
    return "very different Einstein radii fit as well" if relative_error(solutions) > LARGEST_ERROR else None


def source_centre(fit: Fit) -> np.ndarray:
    """Of the clump that gives the most lensed light."""
    return max(fit.with_role("source"), key=lambda lit: fit.drawn([lit], fit.mass).sum())[0].values[:2]


def image_count(mass: Mass, source: np.ndarray) -> int:
    x, y, _, e1, e2, shear1, shear2 = mass.values.tolist()
    (e1, e2), (u, v) = bounded(e1, e2), (source - (x, y)) / mass.einstein_radius
    arguments = [{"theta_E": 1, "e1": e1, "e2": e2, "center_x": 0, "center_y": 0}, {"gamma1": shear1, "gamma2": shear2}]
    solver = LensEquationSolver(LensModel(["SIE", "SHEAR"]))
    places = solver.image_position_from_source(u, v, arguments, min_distance=0.04, search_window=7)
    return int(np.count_nonzero(np.hypot(*places) > 0.01))


def shape_of(fit: Fit) -> dict[str, float]:
    """Angles are in degrees from the x axis towards the y axis."""
    assert fit.mass
    angle, axis_ratio = ellipticity2phi_q(*bounded(*fit.mass.values[3:5]))
    shear, sources = complex(*fit.mass.values[5:]), fit.with_role("source")
    return {
        "axis_ratio": float(axis_ratio),
        "angle": float(np.degrees(angle) % 180),
        "shear": abs(shear),
        "shear_angle": float(np.angle(shear, deg=True) / 2 % 180),
        "magnification": float(fit.drawn(sources, fit.mass).sum() / sum(fluxes.sum() for _, fluxes in sources)),
        "images": image_count(fit.mass, source_centre(fit)),
    }


def source_image(fit: Fit) -> np.ndarray:
    """The source plane, one Einstein radius wide, around the source."""
    assert fit.mass
    line = np.linspace(-0.5, 0.5, SOURCE_SIDE_PX, dtype=np.float32) * fit.mass.einstein_radius
    (x, y), blur = source_centre(fit).tolist(), float(line[1] - line[0]) ** 2 / 4
    rays = Rays(line[None] + x, line[:, None] + y, blur, 0, blur)
    return np.sum([np.tensordot(fluxes, light.images(rays), 1) for light, fluxes in fit.with_role("source")], axis=0)


def _total_flux(fit: Fit, fwhm_px: float) -> float:
    """The galaxy's flux, with the light beyond the cutout from the Sérsic profile that best follows its growth."""
    sigmas, fluxes = (
        np.concatenate(each) for each in zip(*((light.sigmas, own) for light, own in fit.with_role("galaxy")))
    )
    if not fluxes.any():
        return 0.0
    outermost = 0.45 * len(fit.problem.weights)
    radii = np.geomspace(min(fwhm_px, outermost / 4), outermost, 12)
    growth = np.log((1 - np.exp(-0.5 * (radii[:, None] / sigmas) ** 2)) @ fluxes)

    def misfit(values: np.ndarray) -> np.ndarray:
        total, size, index = values
        enclosed = gammainc(2 * index, gammaincinv(2 * index, 0.5) * (radii / np.exp(size)) ** (1 / index))
        return np.append((total + np.log(enclosed) - growth) / 0.02, (index - 3.5) / 1.0)

    start, limits = [growth[-1], np.log(outermost / 3), 3.5], ([-np.inf, -2, 0.5], [np.inf, np.log(3 * outermost), 6])
    return float(np.exp(least_squares(misfit, start, bounds=limits).x[0]))


def band_fluxes(fit: Fit, band: Plane, fwhm_px: float) -> Fluxes:
    """The same model in one band, with only its fluxes fitted again."""
    own = Fit(problem_of(band, band.light, fit.problem.sky_scatter), fit.mass, fit.lights)
    own = Fit(
        problem_of(band, own.image("galaxy"), fit.problem.sky_scatter, own.image("source", "neighbour")),
        fit.mass,
        fit.lights,
    )
    return Fluxes(_total_flux(own, fwhm_px), float(own.image("source").sum()))
