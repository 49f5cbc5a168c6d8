"""Draw docs/mock-gallery.jpg from the realistic recipe."""

from pathlib import Path

import numpy as np
import PIL.Image

from arcsift.imaging.frame import read_frame
from arcsift.imaging.resampling import Square, resample
from arcsift.mock.observation import draw_scene, instrument_of, observe
from arcsift.settings import MockSettings

SIDE, COLUMNS = 132, 8
KINDS = ("spiral", "spiral", "ring", "merger", "edge_on", "neighbours", "massive", "star")


def row_pair(instrument: str, size_px: int) -> list[np.ndarray]:
    """The first lenses of a field that are resolved, and a bright object of each other kind."""
    rng = np.random.default_rng(4)
    settings = MockSettings(recipe="realistic", instrument=instrument, size_px=size_px, lenses_per_arcmin2=1.4)
    seen = observe(rng, draw_scene(rng, settings, instrument_of(settings)))
    frame, scale = read_frame(seen.pixels), seen.pixels.pixel_scale
    inner = frame.box.grow(-80)
    lenses = [lens for lens in seen.lenses if lens.einstein_radius_px > 6 and inner.holds(lens.x, lens.y)]
    squares = [Square(lens.x, lens.y, max(5 * lens.einstein_radius_px, 50) / SIDE, SIDE) for lens in lenses[:COLUMNS]]
    others = [(kind, x / scale, y / scale) for kind, x, y in seen.scene.labels if inner.holds(x / scale, y / scale)]
    others.sort(key=lambda each: -frame.light[round(each[2]), round(each[1])])
    for kind in KINDS:
        _, x, y = [each for each in others if each[0] == kind][0 if kind in ("spiral", "ring", "star") else 2]
        others = [each for each in others if np.hypot(each[1] - x, each[2] - y) > 60]
        squares.append(Square(x, y, (140 if scale < 0.1 else 70) / SIDE, SIDE))
    cuts = np.array([[resample(band, frame.box, square) for band in frame.bands[::-1]] for square in squares])
    level = np.maximum(cuts.mean(axis=1, keepdims=True), 0.01)
    shown = cuts / level * np.arcsinh(level / 3) / np.arcsinh(level.max(axis=(2, 3), keepdims=True) / 5) + 0.06
    pictures = np.pad(shown.clip(0, 1).transpose(0, 2, 3, 1), ((0, 0), (1, 1), (1, 1), (0, 0)))
    return [np.hstack(list(pictures[:COLUMNS])), np.hstack(list(pictures[COLUMNS:]))]


space, ground = row_pair("hst_acs", 4000), row_pair("desi_legacy", 1600)
sheet = np.vstack([space[0], ground[0], space[1], ground[1]])
PIL.Image.fromarray((255 * sheet).astype(np.uint8)).save(Path(__file__).with_name("mock-gallery.jpg"), quality=88)
