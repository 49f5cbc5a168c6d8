"""The objects that each method offers to its network, with their inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from arcsift.arcs import filamentation, segmentation
from arcsift.arcs.filamentation import Filament, filament_of
from arcsift.arcs.ridge_shapes import SHAPE_FEATURES, centre_path, circular_part, ridge_pixels, shape_of
from arcsift.arcs.ridges import ridge_maps, trace_ridges
from arcsift.arcs.surroundings import CONTEXT_FEATURES, context_features
from arcsift.imaging.findings import ARC_FEATURES, Arc
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import shrink

NINE = tuple(ARC_FEATURES)
# Table 1 of the paper, as indices into the nine features.
INPUT_SETS = {
    "a": (0, 1, 2, 3, 4, 5, 6, 7, 8), "b": (0, 1, 2, 3, 4, 5, 7, 8), "c": (0, 1, 2, 3, 4, 5, 8),
    "d": (0, 1, 2, 3, 4, 5), "e": (0, 2, 3, 4, 5), "f": (0, 3, 4, 5), "g": (0, 4, 5), "h": (0, 5), "i": (0,), "j": (5,),
}  # fmt: skip
RIDGE_INPUTS = (*NINE, *SHAPE_FEATURES, *CONTEXT_FEATURES, "log_pixel_arcsec", "octave", "has_colour")
FINEST_ARCSEC = 0.075
# Ridges are traced on grids this many times coarser than the finest, for arcs of three widths.
OCTAVES = (1.0, 2.1, 4.4)
MIN_SIDE_PX = 16


@dataclass
class Objects:
    """A row of network inputs for each object, and a function that makes its Arc, which few of them need."""

    makers: list[Callable[[], Arc]]
    inputs: np.ndarray

    @cached_property
    def arcs(self) -> list[Arc]:
        """With no score yet."""
        return [make() for make in self.makers]


def as_arc(filament: Filament, frame: Frame, zoom: np.ndarray) -> Arc:
    def place(points: np.ndarray) -> np.ndarray:
        return (points + 0.5) * zoom - 0.5 + (frame.box.x0, frame.box.y0)

    ridge, step = place(filament.points), float(zoom.mean())
    run = np.append(0, np.cumsum(np.hypot(*np.diff(ridge, axis=0).T)))
    x, y = (float(np.interp(run[-1] / 2, run, axis)) for axis in ridge.T)
    sizes = filament.length * step, filament.width * step, filament.radius * step
    features = dict(zip(NINE, filament.features.tolist()))
    return Arc(x, y, 0.0, *sizes, features, ridge, tuple(place(filament.centre).tolist()))


def objects_of(filaments: list[Filament], frame: Frame) -> Objects:
    features = np.array([filament.features for filament in filaments]).reshape(-1, len(NINE))
    return Objects(
        [partial(as_arc, each, frame, np.ones(2)) for each in filaments], filamentation.network_inputs(features)
    )


def segmented_objects(frame: Frame) -> Objects:
    """The paper's method: SExtractor's objects that pass the preselection."""
    return objects_of(segmentation.filaments(*segmentation.segment(frame), frame.valid), frame)


def _ridges_at(frame: Frame, octave: int) -> Objects | None:
    scale = frame.source.working_scale
    step = max(1.0, FINEST_ARCSEC / scale if scale < 0.9 * FINEST_ARCSEC else 1.0) * OCTAVES[octave]
    if min(frame.box.shape) < MIN_SIDE_PX * step:
        return None

    def on_grid(plane: np.ndarray) -> np.ndarray:
        return shrink(plane, step) if step > 1 else plane

    sums = np.stack([on_grid(plane) for plane in frame.sums]) if step > 1 else frame.sums
    clear = np.ones_like(sums[0]) if frame.valid.all() else on_grid(frame.valid.astype(np.float32))
    maps = ridge_maps(sums.sum(axis=0) * frame.light_scale if step > 1 else frame.light, clear > 0.99)
    paths = [centre_path(path, maps.smooth) for path in trace_ridges(maps)]
    parts = ((circular_part(path), len(path)) for path in paths if len(path) > 16)
    paths += [part for part, whole in list(parts) if max(10, 0.3 * whole) < len(part) < 0.88 * whole]
    if not paths:
        return None
    clear = cv2.copyMakeBorder(clear[1:-1, 1:-1], 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    shapes, widths, heights, turns = zip(*(shape_of(path, maps.light, maps.residual, clear, sums) for path in paths))
    filaments = [filament_of(*ridge_pixels(path, width, maps.smooth)) for path, width in zip(paths, widths)]
    middles = np.array([path[len(path) // 2] for path in paths])
    chords = np.array([path[-1 - len(path) // 4] - path[len(path) // 4] for path in paths])
    lengths = np.array([len(path) for path in paths])
    inputs = np.column_stack(
        [
            filamentation.network_inputs(np.array([filament.features for filament in filaments])),
            shapes,
            context_features(
                middles, np.exp(1j * np.angle(chords)), lengths, np.array(turns), np.array(heights), maps.light
            ),
            np.tile([np.log(step * scale), octave > 0, len(sums) - 1], (len(paths), 1)),
        ]
    )
    zoom = np.divide(frame.box.shape, maps.light.shape)[::-1]
    return Objects([partial(as_arc, filament, frame, zoom) for filament in filaments], inputs)


def ridge_objects(frame: Frame) -> Objects:
    """The default method: ridges of three widths in the light that is left when galaxies are removed."""
    found = [objects for octave in range(len(OCTAVES)) if (objects := _ridges_at(frame, octave))]
    inputs = np.vstack([np.empty((0, len(RIDGE_INPUTS))), *(objects.inputs for objects in found)])
    return Objects([make for objects in found for make in objects.makers], inputs)


def prominence(inputs: np.ndarray) -> np.ndarray:
    """A training weight for each true arc. Giant arcs are rare among arclets, yet are the ones that must rank first."""
    length, pixel, strength = (
        np.exp(inputs[:, RIDGE_INPUTS.index(f"log_{name}")]) for name in ("length", "pixel_arcsec", "strength")
    )
    return np.clip(length * pixel / 5, 0.2, 2.5) ** 1.5 * np.clip(strength / 4, 0.4, 2)


METHODS = {"paper": segmented_objects, "default": ridge_objects}
