"""Straight artefacts: diffraction spikes, and lines such as satellite trails that are too long for a straight arc."""

from functools import reduce

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter
from scipy.signal import find_peaks

from arcsift.imaging.findings import Arc
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import light_at
from arcsift.imaging.tiles import Box

STRAIGHT_SHARE = 0.45
# El Gordo has an arc that is straight for over 20″. A line longer than this is taken for a trail.
LONGEST_STRAIGHT_ARCSEC = 30.0
REACH_PX = 600
# A spike is often wider than its ridge, so the star's middle may lie this far from the ridge's line.
CORE_PX = 20
LARGEST_RING_PX = 160
EDGE_PX = 80
STARS_TRIED = 3
# Supports of a secondary mirror, and edges of mirror segments, give spikes at these angles to each other, in degrees.
CROSSINGS = np.array([60, 90, 120])
LEAST_CONTRAST = 0.8
LEAST_SHARE_OF_OWN = 0.25


def _straight_part(arc: Arc) -> np.ndarray:
    """The most points of the ridge that lie on one line. Spikes are often traced round a corner."""
    points = arc.points() @ (1, 1j)
    pairs = points[(np.array([(0.05, 0.45), (0.25, 0.75), (0.55, 0.95), (0.1, 0.9)]) * len(points)).astype(int)]
    headings = np.exp(1j * np.angle(pairs[:, 1:] - pairs[:, :1]))
    near = np.abs(((points - pairs[:, :1]) / headings).imag) < 1 + arc.width / 4
    return points[near[near.sum(axis=1).argmax()]]


def _middle_of_star(frame: Frame, near: complex) -> complex:
    """The centroid of the brightest pixels, since a saturated core has no peak."""
    line = np.arange(-CORE_PX, CORE_PX + 1)
    for _ in range(3):
        places = near + line + 1j * line[:, None]
        light = np.nan_to_num(light_at(frame, places))
        near = places[light >= 0.85 * light.max()].mean() if light.max() > 0 else near
    return near


def _rays(frame: Frame, star: complex, towards: complex) -> np.ndarray:
    """For each degree from the direction of `towards`, how far most of a ray stands above those beside it.

    It is infinite for a ray that leaves the image.
    """
    radii = np.linspace(0.3, 1, 16) * np.clip(abs(towards - star), CORE_PX, LARGEST_RING_PX)
    angles = np.angle(towards - star) + np.radians(np.arange(360))
    light = light_at(frame, star + np.exp(1j * angles)[:, None] * radii)
    beside = median_filter(np.nan_to_num(light), (31, 1), mode="wrap")
    rays = np.sort(np.nan_to_num(light - beside, nan=np.inf), axis=1)[:, len(radii) // 4]
    return maximum_filter1d(rays, 7, mode="wrap")


def _height(frame: Frame, places: np.ndarray, heading: complex) -> float:
    """How far the brightest line near these places, and along them, stands above the others."""
    across = 1j * heading * np.arange(-CORE_PX, CORE_PX + 1)[:, None]
    profile = np.median(np.nan_to_num(light_at(frame, places + across)), axis=1)
    return float(profile.max() - np.median(profile))


def _following(frame: Frame, line: np.ndarray, places: np.ndarray, heading: complex) -> Frame:
    """The frame or, where the line of light is still bright as it leaves the frame, one that follows it further."""
    inside, least = places[np.isfinite(light_at(frame, places))], _height(frame, line, heading) / 2
    exits = (inside[:EDGE_PX], places[0]), (inside[-EDGE_PX:], places[-1])
    ends = [end for last, end in exits if end not in last and _height(frame, last, heading) > least]
    boxes = [Box.around(each.real, each.imag, LARGEST_RING_PX) for each in (line.mean(), *ends)]
    return frame.covering(reduce(Box.union, boxes)) if ends else frame


def _leads_to_star(frame: Frame, arc: Arc, line: np.ndarray) -> bool:
    """Whether the line goes on to a bright point that has a spike on the far side, and another across."""
    middle = line.mean()
    heading = np.exp(0.5j * np.angle(np.sum((line - middle) ** 2)))
    along = np.arange(-REACH_PX, REACH_PX + 1)
    places = middle + heading * along
    frame = _following(frame, line, places, heading)
    light = gaussian_filter1d(np.nan_to_num(light_at(frame, places)), max(3.0, 0.8 * arc.width))
    peaks = find_peaks(light, height=light[REACH_PX])[0]
    for peak in peaks[np.argsort(-light[peaks] / (1 + np.abs(along[peaks]) / (arc.length + 30)))[:STARS_TRIED]]:
        star = _middle_of_star(frame, places[peak])
        outer_end = line[np.abs(line - star).argmax()]
        rays = _rays(frame, star, outer_end)
        crossing = np.minimum(rays[CROSSINGS], rays[CROSSINGS + 180])
        least = max(LEAST_CONTRAST, LEAST_SHARE_OF_OWN * rays[0])
        if min(rays[0], rays[180], crossing[np.isfinite(crossing)].max(initial=0)) > least:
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
