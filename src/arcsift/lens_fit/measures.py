"""What a lens model says: its shape, its magnification, its images and its source."""

import numpy as np
from lenstronomy.LensModel.lens_model import LensModel
from lenstronomy.LensModel.Solver.lens_equation_solver import LensEquationSolver
from lenstronomy.Util.param_util import ellipticity2phi_q

from arcsift.lens_fit.components import Mass, Rays, bounded
from arcsift.lens_fit.least_squares import Fit

SOURCE_SIDE_PX = 60


def arc_snr(fit: Fit) -> float:
    """Of the lensed light against the noise alone, without the allowance for the model's errors."""
    plane = fit.problem.plane
    variance = 1 + plane.shot_noise * np.maximum(fit.image("galaxy"), 0)
    return float(np.sqrt(np.sum(fit.image("source") ** 2 * plane.valid / variance)))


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
