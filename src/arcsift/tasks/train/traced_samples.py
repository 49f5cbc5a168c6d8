"""The arc finder's samples from real clusters whose arcs have been traced."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from arcsift.arcs.objects import ridge_objects
from arcsift.imaging.findings import Arc
from arcsift.imaging.frame import Frame, read_frame
from arcsift.imaging.pixels import Pixels, array_pixels
from arcsift.imaging.resampling import shrink
from arcsift.mock.degradation import degraded
from arcsift.settings import SearchSettings
from arcsift.tasks.search.finders import Finders, frames
from arcsift.tasks.train.arc_samples import Labelled, joined
from arcsift.tasks.train.traced_clusters import Cluster

# Each cluster is also seen on pixels this many times as wide, as it is and degraded.
ZOOMS = (1.0, 1.4, 2.0)
# A ridge is on a trace within this share of the reach that a finding is allowed.
ON_TRACE_SHARE = 0.6
LEAST_REACH_PX = 4.0


def _copies(rng: np.random.Generator, frame: Frame) -> Iterator[tuple[Pixels, float]]:
    for zoom in ZOOMS:
        values = np.stack([shrink(plane, zoom) for plane in frame.source.read(frame.box)])
        pixels = replace(array_pixels(values, zoom * frame.source.pixel_scale), picture_step=frame.source.picture_step)
        yield pixels, zoom
        yield degraded(rng, read_frame(pixels), pixels.box), zoom


def _labels(cluster: Cluster, found: list[Arc], zoom: float) -> np.ndarray:
    """1 for a ridge that follows much of a sure arc, 0 for one clear of all traces, and −1 for the rest."""
    reach = max(ON_TRACE_SHARE * cluster.reach_px, LEAST_REACH_PX * zoom)
    lensed, arcs, labels = KDTree(cluster.lensed), list(map(KDTree, cluster.arcs)), []
    for ridge in ((arc.points() + 0.5) * zoom - 0.5 for arc in found):
        if np.mean(lensed.query(ridge, distance_upper_bound=1.5 * reach)[0] < np.inf) < 0.3:
            labels.append(0)
            continue
        shares = ((np.mean(arc.query(ridge)[0] < reach), zoom * len(ridge) / arc.n) for arc in arcs)
        labels.append(1 if any(on_arc > 0.7 and length > 0.5 for on_arc, length in shares) else -1)
    return np.array(labels, int)


def traced_sample(rng: np.random.Generator, cluster: Cluster) -> Labelled:
    """The cluster's ridges, traced tile by tile as a search traces them."""
    samples = []
    for pixels, zoom in _copies(rng, cluster.frame):
        for frame, core in frames(pixels, Finders(SearchSettings()).tiles(pixels)):
            objects = ridge_objects(frame)
            labels = _labels(cluster, objects.arcs, zoom)
            kept = (labels >= 0) & np.array([core.holds(arc.x, arc.y) for arc in objects.arcs], bool)
            samples.append((objects.inputs[kept], labels[kept] == 1))
    return joined(samples)
