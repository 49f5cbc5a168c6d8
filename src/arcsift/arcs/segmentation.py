"""The paper's segmentation and preselection (Bom et al., sections 2.1 and 2.2), with sep for SExtractor."""

import cv2
import numpy as np
import sep

from arcsift.arcs.filamentation import Filament, filament_of
from arcsift.imaging.frame import Frame

THRESHOLD_SIGMAS = 1.5
MIN_AREA_PX = 10
MAX_AREA_PX = 20_000
MIN_ELLIPTICITY = 0.4
BORDER_PX = 3
DEBLEND_CONTRAST = 0.01


def extract(light: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """sep's catalogue and segmentation map of sky-subtracted `light`."""
    sep.set_extract_pixstack(max(300_000, light.size + 1) if (light > noise).mean() > 0.25 else 300_000)
    for levels in (32, 8, 1):
        try:
            return sep.extract(
                light,
                THRESHOLD_SIGMAS * noise,
                minarea=MIN_AREA_PX,
                deblend_nthresh=levels,
                deblend_cont=DEBLEND_CONTRAST if levels > 1 else 1.0,
                segmentation_map=True,
            )
        except Exception as error:  # sep raises nothing more specific
            # A saturated star or a crowded core overflows a buffer. Coarser deblending keeps the rest of the image.
            if levels == 1 or not any(word in str(error) for word in ("overflow", "buffer full")):
                raise
            sep.set_extract_pixstack(light.size + 1)
    raise AssertionError


def segment(frame: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The catalogue, the segmentation map, and the light that they refer to."""
    # A quarter of the pixels measure the same 64 px meshes well enough.
    sample, masked = np.ascontiguousarray(frame.light[::2, ::2]), ~frame.valid[::2, ::2]
    background = sep.Background(sample, mask=masked if masked.any() else None, bw=32, bh=32)
    light = (frame.light - cv2.resize(background.back(), frame.light.shape[::-1])) * frame.valid
    return *extract(light, max(background.globalrms, 0.3)), light


def preselect(objects: np.ndarray, labels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Indices of objects that are elongated, not huge, and clear of the border and of masked pixels."""
    height, width = labels.shape
    chosen = (1 - objects["b"] / objects["a"] > MIN_ELLIPTICITY) & (objects["npix"] <= MAX_AREA_PX)
    chosen &= (objects["xmin"] >= BORDER_PX) & (objects["xmax"] < width - BORDER_PX)
    chosen &= (objects["ymin"] >= BORDER_PX) & (objects["ymax"] < height - BORDER_PX)
    if not valid.all():
        touched = labels[cv2.dilate((~valid).view(np.uint8), np.ones((2 * BORDER_PX + 1,) * 2, np.uint8)) > 0]
        chosen[np.unique(touched[touched > 0]) - 1] = False
    return np.flatnonzero(chosen)


def filaments(objects: np.ndarray, labels: np.ndarray, light: np.ndarray, valid: np.ndarray) -> list[Filament]:
    """The filament of each preselected object's postage stamp, in the pixels of `light`."""
    found = []
    for index in preselect(objects, labels, valid):
        x0, y0 = objects["xmin"][index], objects["ymin"][index]
        stamp = np.s_[y0 : objects["ymax"][index] + 1, x0 : objects["xmax"][index] + 1]
        rows, columns = np.nonzero(labels[stamp] == index + 1)
        if len(rows):
            values = np.maximum(light[stamp][rows, columns], 1e-6).astype(float)
            found.append(filament_of(columns + float(x0), rows + float(y0), values))
    return found
