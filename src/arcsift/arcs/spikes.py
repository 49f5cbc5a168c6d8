"""Straight artefacts: diffraction spikes, and lines such as satellite trails that are too long for a straight arc."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from arcsift.imaging.findings import Arc
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import light_at

STRAIGHT_SHARE = 0.45
# An arc that kept so close to a line for so long would need a lens with an Einstein radius of over 100″.
LONGEST_STRAIGHT_ARCSEC = 20.0
REACH_PX = 900
STARS_TRIED = 3
# Supports of a secondary mirror, and edges of mirror segments, give spikes at these angles to each other.
CROSSINGS = np.exp(1j * np.radians([60, 90, 120]))
LEAST_CONTRAST = 0.8
LEAST_SHARE_OF_OWN = 0.2


def _straight_part(arc: Arc) -> np.ndarray:
    """The most points of the ridge that lie on one line. Spikes are often traced round a corner."""
    points = arc.points() @ (1, 1j)
    pairs = points[(np.array([(0.05, 0.45), (0.25, 0.75), (0.55, 0.95), (0.1, 0.9)]) * len(points)).astype(int)]
    headings = np.exp(1j * np.angle(pairs[:, 1:] - pairs[:, :1]))
    near = np.abs(((points - pairs[:, :1]) / headings).imag) < 1 + arc.width / 4
    return points[near[near.sum(axis=1).argmax()]]


def _contrast(frame: Frame, origins: np.ndarray, headings: np.ndarray, radii: np.ndarray, side: float) -> np.ndarray:
    """How far three quarters of each ray stand above the light beside it; infinite for one that leaves the frame."""
    offsets = radii + 1j * side * np.array([[-1], [0], [1]])
    left, on, right = np.moveaxis(
        light_at(frame, origins[..., None, None] + headings[..., None, None] * offsets), -2, 0
    )
    return np.sort(np.nan_to_num(on - (left + right) / 2, nan=np.inf), axis=-1)[..., len(radii) // 4]


def _leads_to_star(frame: Frame, arc: Arc, line: np.ndarray) -> bool:
    """Whether the line goes on to a bright point that has a spike on the far side, and another across."""
    middle, side = line.mean(), max(3.0, 0.8 * arc.width)
    heading = np.exp(0.5j * np.angle(np.sum((line - middle) ** 2)))
    along = np.arange(-REACH_PX, REACH_PX + 1)
    light = gaussian_filter1d(np.nan_to_num(light_at(frame, middle + heading * along)), side)
    peaks = find_peaks(light, height=2 * light[REACH_PX])[0]
    for peak in peaks[np.argsort(-light[peaks] / (1 + np.abs(along[peaks]) / (arc.length + 30)))[:STARS_TRIED]]:
        star, outwards = middle + heading * along[peak], -heading * np.sign(along[peak])
        radii = np.linspace(0.3, 1, 25) * np.clip(abs(along[peak]), 7 * side, 160)
        own, opposite = _contrast(frame, np.array(star), outwards * np.array([1, -1]), radii, side)
        # A saturated core hides where the star's middle is.
        centres = star + heading * np.linspace(-2, 2, 11)[:, None, None] * side
        crossing = _contrast(frame, centres, outwards * CROSSINGS[:, None] * (1, -1), radii, side).min(axis=-1)
        least = max(LEAST_CONTRAST, LEAST_SHARE_OF_OWN * own)
        if min(own, opposite, crossing[np.isfinite(crossing)].max(initial=0)) > least:
            return True
    return False


def is_spike_or_trail(frame: Frame, arc: Arc) -> bool:
    line = _straight_part(arc)
    if len(line) < max(STRAIGHT_SHARE * arc.length, 1):
        return False
    is_trail = (
        len(line) > max(LONGEST_STRAIGHT_ARCSEC / frame.source.working_scale, 150) and len(line) > 0.85 * arc.length
    )
    return is_trail or _leads_to_star(frame, arc, line)
