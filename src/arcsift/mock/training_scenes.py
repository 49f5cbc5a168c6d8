"""Scenes of the realistic recipe that are rich in lenses, and in what is taken for them."""

import numpy as np

from arcsift.instruments import Instrument
from arcsift.mock import catalogue
from arcsift.mock import realistic_recipe as realistic
from arcsift.mock.lens_population import draw_einstein_radius
from arcsift.mock.scene import Scene
from arcsift.settings import MockSettings

DISKS_PER_LENS = 2
DISK_SHARES = (0.45, 0.15, 0.4)
MOST_COSMIC_RAYS_PER_MEGAPIXEL = 300
WIDE_ARCSEC, MOST_WIDE_PX = 74, 1000
GROUPS_PER_ARCMIN2 = 2
GROUP_SHARES = (0.25, 0.57, 0.18)


def _add_bright_disks(rng: np.random.Generator, scene: Scene, per_arcmin2: float) -> None:
    """Further spirals, rings and mergers like the field's. Rings, the rarest there, are common here."""
    places = scene.random_places(rng, per_arcmin2)
    pool = catalogue.galaxies_of_magnitude(rng, catalogue.draw_magnitudes(rng, 5 * len(places), realistic.DETAIL_MAG))
    is_disk = pool["bulge_share"] < realistic.MOST_BULGE_IN_DISKS
    for galaxy, place in zip(pool[is_disk & (pool["disk_axis_ratio"] >= realistic.EDGE_ON_AXIS_RATIO)], places):
        galaxy["x"], galaxy["y"] = place
        realistic.add_galaxy(rng, scene, galaxy, str(rng.choice(list(realistic.DISK_KINDS), p=DISK_SHARES)))


def crowded_scene(rng: np.random.Generator, settings: MockSettings, instrument: Instrument) -> Scene:
    """With further disks, and often with so many cosmic rays that some lie where an arc would."""
    scene = Scene(instrument, (settings.size_px, settings.size_px))
    realistic.fill_realistic_scene(rng, scene, settings)
    _add_bright_disks(rng, scene, DISKS_PER_LENS * settings.lenses_per_arcmin2)
    scene.cosmic_rays_per_megapixel *= (
        MOST_COSMIC_RAYS_PER_MEGAPIXEL / realistic.COSMIC_RAYS_PER_MEGAPIXEL
    ) ** rng.random()
    return scene


def wide_scene(rng: np.random.Generator, settings: MockSettings, instrument: Instrument) -> Scene:
    """Ordinary sky with a few groups and clusters. In a crowded scene, their windows hold other lenses' arcs too."""
    side = min(round(WIDE_ARCSEC / instrument.pixel_scale_arcsec), MOST_WIDE_PX)
    scene = Scene(instrument, (side, side))
    realistic.fill_realistic_scene(rng, scene, settings.model_copy(update={"lenses_per_arcmin2": 0}))
    _add_bright_disks(rng, scene, DISKS_PER_LENS * GROUPS_PER_ARCMIN2)
    for is_lens in (True, False):
        for x, y in scene.random_places(rng, GROUPS_PER_ARCMIN2):
            radius = draw_einstein_radius(rng, settings.min_einstein_radius_arcsec, GROUP_SHARES)
            realistic.add_massive_galaxy(rng, scene, x, y, settings, is_lens=is_lens, radius=radius)
    return scene
