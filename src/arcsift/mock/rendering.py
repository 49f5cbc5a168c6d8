"""Blobs to noise-free pixels: paint on a fine grid, convolve with the PSF, and sample at pixel centres."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft

from arcsift.imaging.tiles import Box
from arcsift.mock.blobs import FLUX, extent, paint
from arcsift.mock.psf import KERNEL_RADIUS_PX, PAINT_BLUR_CELLS, Psf

# Few distinct canvas sizes, each quick to transform, let objects share the PSF's transform.
CANVAS_SIDES = np.array([32, 40, 48, 64, 80, 96, 128, 160, 192, 256, 320, 384, 512, 640, 768, 960, 1080, 1152, 1280])
WING_PX = 10
WIDE_PX = 9.0


def to_pixel_units(light: np.ndarray, pixel_scale: float, flux_scale: np.ndarray) -> np.ndarray:
    converted = light / pixel_scale
    converted[:, 2:5] /= pixel_scale
    converted[:, FLUX] = light[:, FLUX] * flux_scale
    return converted


def footprint(light: np.ndarray, floor: np.ndarray) -> Box:
    """The pixels that these blobs reach after the PSF."""
    x0, y0, x1, y1 = np.clip(extent(light, floor), -1e6, 1e6)
    return Box(math.floor(x0), math.floor(y0), math.ceil(x1) + 1, math.ceil(y1) + 1).grow(WING_PX)


def _canvas_side(length: int) -> int:
    if length > CANVAS_SIDES[-1]:
        return fft.next_fast_len(length, real=True)
    return int(CANVAS_SIDES[np.searchsorted(CANVAS_SIDES, length)])


def _canvas(reach: Box, region: Box) -> Box:
    """A box for the FFT. Where light goes on past the region, a margin keeps it from wrapping round."""
    wanted = reach.clip(region)
    needed = wanted if wanted == reach else wanted.grow(KERNEL_RADIUS_PX)
    height, width = needed.shape
    if max(height, width) < 1.4 * min(height, width):
        height = width = max(height, width)
    height, width = _canvas_side(height), _canvas_side(width)
    x0, y0 = (needed.x0 + needed.x1 - width) // 2, (needed.y0 + needed.y1 - height) // 2
    return Box(x0, y0, x0 + width, y0 + height)


def _draw(light: np.ndarray, psf: Psf, canvas: Box, floor: np.ndarray) -> np.ndarray:
    cells, (height, width) = psf.cells, canvas.shape
    fine = np.zeros((len(floor), height * cells, width * cells), np.float32)
    paint(fine, light, float(canvas.x0), float(canvas.y0), 1 / cells, floor / cells**2, PAINT_BLUR_CELLS)
    spectrum = fft.rfft2(fine)
    spectrum *= psf.transfer((height * cells, width * cells))
    # Summing the aliased rows of the spectrum keeps every `cells`-th row of the image, at a fraction of the cost.
    folded = spectrum.reshape(len(floor), cells, height, -1).sum(axis=1)
    return fft.irfft2(folded, (height, width * cells), overwrite_x=True)[:, :, ::cells] / np.float32(cells)


def render(objects: Sequence[np.ndarray], psf: Psf, region: Box, floor: np.ndarray) -> np.ndarray:
    """The objects (blobs in pixel units) on `region`, as (band, row, column). Light under `floor` is left out."""
    image = np.zeros((len(floor), *region.shape), np.float32)
    reaches = []
    for light in objects:
        # The faint, wide parts of galaxies would need the largest FFTs, yet the PSF only widens them a little.
        is_wide = light[:, 2] * light[:, 4] - light[:, 3] ** 2 > WIDE_PX**2 * (light[:, 2] + light[:, 4] - WIDE_PX**2)
        is_wide &= light[:, 2] > WIDE_PX**2
        if is_wide.any():
            wide, light = light[is_wide], light[~is_wide]
            wide[:, FLUX] *= psf.throughput
            paint(image, wide, float(region.x0), float(region.y0), 1.0, floor, psf.sigma_px)
        if len(light):
            reaches.append((light, footprint(light, floor)))
    jobs = [(light, reach, _canvas(reach, region)) for light, reach in reaches if reach.clip(region).area]
    whole = _canvas(region.grow(1), region)
    if sum(canvas.area + 1500 for *_, canvas in jobs) > whole.area and len(jobs) > 1:
        jobs = [(np.vstack([light for light, *_ in jobs]), region, whole)]
    for light, reach, canvas in jobs:
        part = reach.clip(region)
        image[:, *part.within(region)] += _draw(light, psf, canvas, floor)[:, *part.within(canvas)]
    return image
