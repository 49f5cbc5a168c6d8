"""Cluster arcs for the arc finder: one at a time as in the Mediatrix paper's section 3.2, or in a crowded cluster."""

from typing import NamedTuple

import cv2
import numpy as np

from arcsift.instruments import Instrument
from arcsift.mock import lens_population, mass
from arcsift.mock.blobs import FLUX, sersic
from arcsift.mock.colours import I_BAND, magnitudes_minus_absolute, nanomaggies, tilt
from arcsift.mock.lensing import Lens, lens_source, place_source
from arcsift.mock.light import elliptical
from arcsift.mock.realistic_recipe import add_field
from arcsift.mock.scene import Scene
from arcsift.settings import MockSettings

HALO_AXIS_RATIO = 0.6
MARGIN_PX = 40


def add_cluster(
    rng: np.random.Generator, scene: Scene, radius: float, source_mags: np.ndarray, settings: MockSettings
) -> None:
    """A cluster near the scene's middle, with its members, its diffuse light, and a lens for each source."""
    wavelengths = scene.instrument.wavelengths
    x, y = np.array(scene.size_arcsec) * rng.uniform(0.3, 0.7, 2)
    z_lens = rng.uniform(0.17, 0.55)
    galaxies = lens_population.lens_galaxies(rng, x, y, radius, z_lens, 2.0)
    central = elliptical(rng, galaxies[0], wavelengths)
    diffuse = central[:, FLUX].sum(axis=0) * rng.uniform(0.5, 3) * tilt(wavelengths, 0.1)
    shape = galaxies[0]["bulge_axis_ratio"], galaxies[0]["angle"]
    scene.objects.append(np.vstack([central, sersic(x, y, radius * rng.uniform(0.5, 1), *shape, diffuse, 1)]))
    add_field(rng, scene, galaxies[1:])
    deflector = lens_population.build_deflector(rng, galaxies, radius, 2.0)
    for source_mag in source_mags:
        z_source = rng.uniform(z_lens + 0.7, 3.5)
        source = lens_population.draw_source(rng, z_source, source_mag, wavelengths, settings.source_stamps)
        scaled = deflector.for_source_at(z_source)
        scene.lenses.append(
            lens_source(scaled, source, place_source(rng, scaled, float(rng.choice([6.0, 12, 24]))), scene.ray_step)
        )


class ArcRecipe(NamedTuple):
    """The defaults are the Mediatrix paper's."""

    source_mags: tuple[float, float] = (24, 26)
    source_radius_arcsec: float = 0.13
    least_magnification: float = 10
    least_einstein_radius_arcsec: float = 4


def single_arc_scene(rng: np.random.Generator, instrument: Instrument, recipe: ArcRecipe) -> Scene:
    """Empty sky with the brightest image of a Sérsic source behind an elliptical NFW cluster halo."""
    scene = Scene(instrument, (0, 0))
    radius = 0.0
    while radius < recipe.least_einstein_radius_arcsec:
        z_lens, z_source = rng.uniform(0.17, 0.45), rng.uniform(1, 3)
        scale_radius, deflection = map(float, mass.nfw_angles(10 ** rng.uniform(14.9, 15.5), z_lens, z_source))
        radius = float(mass.einstein_radius(0.0, scale_radius, deflection))
    halo = mass.nfw(0, 0, scale_radius, deflection, HALO_AXIS_RATIO, rng.uniform(0, np.pi))
    deflector = mass.Deflector(0, 0, radius, z_lens, z_source, [halo])
    colours = magnitudes_minus_absolute(z_source, rng.uniform(0.4, 1))
    flux = nanomaggies(rng.uniform(*recipe.source_mags) + colours - colours[I_BAND], instrument.wavelengths)
    shape = rng.lognormal(np.log(recipe.source_radius_arcsec), 0.35), rng.uniform(0.4, 1), rng.uniform(0, np.pi)
    source = sersic(0, 0, *shape, flux, float(rng.choice([0.5, 1, 1, 2])))
    lens = lens_source(deflector, source, place_source(rng, deflector, recipe.least_magnification), scene.ray_step)
    arc = _brightest_image(lens.arcs, 5 * scene.ray_step)
    corner = arc[:, :2].min(axis=0) - MARGIN_PX * instrument.pixel_scale_arcsec
    arc[:, :2] -= corner
    width, height = np.ceil(arc[:, :2].max(axis=0) / instrument.pixel_scale_arcsec).astype(int) + MARGIN_PX
    scene.shape = int(height), int(width)
    moved = mass.Deflector(-corner[0], -corner[1], radius, z_lens, z_source)
    magnification = float(arc[:, FLUX].sum() / source[:, FLUX].sum())
    scene.lenses.append(Lens(moved, arc, magnification, lens.point_magnification, lens.source))
    return scene


def _brightest_image(rays: np.ndarray, cell: float) -> np.ndarray:
    columns, rows = ((rays[:, :2] - rays[:, :2].min(axis=0)) // cell).astype(int).T
    lit = np.zeros((rows.max() + 1, columns.max() + 1), np.uint8)
    lit[rows, columns] = 1
    image = cv2.connectedComponents(lit)[1][rows, columns]
    return rays[image == np.bincount(image, rays[:, FLUX].sum(axis=1)).argmax()]
