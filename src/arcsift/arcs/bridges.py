"""Two images of one source, which a trace of light has joined into one ridge."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import label, uniform_filter1d

from arcsift.arcs.filamentation import filament_of
from arcsift.arcs.objects import as_arc
from arcsift.arcs.ridge_shapes import ridge_pixels
from arcsift.imaging.findings import Arc
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import light_at

BRIDGE_LEVEL = 0.08
# In widths of the ridge. A shorter gap lies between knots, and a shorter part is a knot.
LEAST_BRIDGE, LEAST_PART = 6, 5


def split_at_bridge(frame: Frame, arc: Arc) -> list[Arc]:
    """The arc or, if a long stretch of it is far fainter than the parts on both sides, those parts with its score."""
    if arc.length < (LEAST_BRIDGE + 2 * LEAST_PART) * arc.width:
        return [arc]
    path = arc.points() @ (1, 1j)
    across = 1j * np.exp(1j * np.angle(np.gradient(path))) * max(3, arc.width)
    left, on, right = light_at(frame, path + across * np.array([[-1], [0], [1]]))
    crest = uniform_filter1d(np.nan_to_num(on - (left + right) / 2), round(2 * arc.width))
    lower_peak = np.minimum(np.maximum.accumulate(crest), np.maximum.accumulate(crest[::-1])[::-1])
    gaps, count = label(crest < BRIDGE_LEVEL * lower_peak)
    bridge = np.flatnonzero(gaps == 1 + np.bincount(gaps, minlength=2)[1:].argmax())
    if not count or len(bridge) < LEAST_BRIDGE * arc.width:
        return [arc]
    parts = [part - complex(frame.box.x0, frame.box.y0) for part in (path[: bridge[0]], path[bridge[-1] :])]
    if min(map(len, parts)) < LEAST_PART * arc.width:
        return [arc]
    filaments = (filament_of(*ridge_pixels(part, arc.width, frame.light)) for part in parts)
    return [replace(as_arc(filament, frame, np.ones(2)), score=arc.score) for filament in filaments]
