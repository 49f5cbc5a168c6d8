"""The error of an Einstein radius, and whether the data constrain it at all.

The fit's formal error is far too small, since most misses are wrong solutions. The terms here were set on mocks of CSST
and of the Legacy Surveys, so that the truth lies within the error about 68% of the time.
"""

import numpy as np
from scipy.special import softmax

from arcsift.lens_fit.fitting import Solutions
from arcsift.lens_fit.least_squares import SOURCE_OFFSET_RADII, Fit
from arcsift.lens_fit.measures import arc_snr

# What remains of the radius's relative error at any S/N, since no lens is exactly an isothermal ellipsoid.
MODEL_ERROR = 0.01
# The formal error is too small by this factor, since it holds the number and kind of the clumps fixed.
FORMAL_ERROR_FACTOR = 2.0
# The mass of neighbours within this many Einstein radii is not modelled. This share of theirs is added to the error.
COMPANION_RADII, COMPANION_ERROR = 1.8, 0.05
# A source far from the mass has a faint counter-image. This share of the offset beyond the expected one is added.
OFFSET_ERROR = 0.15
# A blurred ring is easily misread. The square of the PSF's width over the radius is added in three shares: for each σ
# that the mass lies from its priors, for each unit of the scatter of the radius's prior, and divided by the arcs' S/N.
UNLIKELY_MASS_ERROR, LOOSE_PRIOR_ERROR, FAINT_ARC_ERROR = 0.15, 1.9, 9.0
# A rival solution counts as if its cost were this many times nearer to the best's.
RIVAL_TEMPERING = 2.0
LARGEST_ERROR, UNKNOWN_RADIUS_ERROR = 0.2, 0.4
LEAST_ARC_SNR = 6.0


def _companions_share(fit: Fit) -> float:
    """The Einstein radius of the neighbours near the ring over the galaxy's, if it grows as the root of the light."""
    assert fit.mass
    distances = np.hypot(*fit.problem.plane.grid) / fit.mass.einstein_radius
    companions, galaxy = (fit.image(role)[distances < COMPANION_RADII].sum() for role in ("neighbour", "galaxy"))
    return float(np.sqrt(np.clip(companions / max(galaxy, 1e-9), 0, 1)))


def _spread_of_rivals(solutions: Solutions) -> float:
    """The model without lensing is a rival too. If it is right, the radius is as good as unknown."""
    radii = np.array([fit.mass.values[2] for fit in solutions.lensed if fit.mass])
    offsets = np.append(radii - radii[0], UNKNOWN_RADIUS_ERROR)
    costs = np.array([fit.cost for fit in (*solutions.lensed, solutions.unlensed)])
    return float(np.sqrt(softmax(costs / (-2 * RIVAL_TEMPERING)) @ offsets**2))


def relative_error(solutions: Solutions) -> float:
    """Of the best solution's Einstein radius."""
    best = solutions.lensed[0]
    assert best.mass
    blur = (solutions.fwhm_px / best.mass.einstein_radius) ** 2
    terms = [
        FORMAL_ERROR_FACTOR * np.sqrt(abs(np.linalg.inv(best.linearised(best.parts)[0])[-5, -5])),
        _spread_of_rivals(solutions),
        MODEL_ERROR,
        COMPANION_ERROR * _companions_share(best),
        OFFSET_ERROR * max(best.source_offset() - SOURCE_OFFSET_RADII, 0),
        blur * UNLIKELY_MASS_ERROR * np.sqrt(best.mass.penalty),
        blur * LOOSE_PRIOR_ERROR * best.mass.scatter[2],
        blur * FAINT_ARC_ERROR / arc_snr(best),
    ]
    return float(np.linalg.norm(terms))


def doubt_about(solutions: Solutions) -> str | None:
    """Why the data do not constrain the lens, or None if they do."""
    if not solutions.lensed or arc_snr(solutions.lensed[0]) < LEAST_ARC_SNR:
        return "no lensed light stands out from the noise"
    if solutions.unlensed.cost < solutions.lensed[0].cost:
        return "a model without lensing fits as well"
    return "very different Einstein radii fit as well" if relative_error(solutions) > LARGEST_ERROR else None
