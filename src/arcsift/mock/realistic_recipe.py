"""A sky with ordinary lenses, and with the galaxies, stars and artefacts that are taken for lenses."""

import numpy as np

from arcsift.mock import catalogue, impostors, lens_population
from arcsift.mock.blobs import FLUX, transform
from arcsift.mock.catalogue import Galaxy
from arcsift.mock.colours import I_BAND, nanomaggies
from arcsift.mock.light import clumpy_galaxy, elliptical, smooth_galaxies
from arcsift.mock.scene import Scene
from arcsift.settings import MockSettings

STARS_PER_ARCMIN2 = 1.5
TRAILS_PER_ARCMIN2 = 0.03
MASSIVE_GALAXIES_PER_ARCMIN2 = 0.4
CHANCE_NEIGHBOUR_SHARE = 0.4
COSMIC_RAYS_PER_MEGAPIXEL = 8.0
DISK_KINDS = {"spiral": 0.78, "merger": 0.17, "ring": 0.05}
DETAIL_MAG = 23.0
MOST_BULGE_IN_DISKS = 0.5
EDGE_ON_AXIS_RATIO = 0.3


def add_galaxy(rng: np.random.Generator, scene: Scene, galaxy: Galaxy, kind: str) -> None:
    scene.add(kind, galaxy["x"], galaxy["y"], impostors.GALAXY_KINDS[kind](rng, galaxy, scene.instrument.wavelengths))


def add_field(rng: np.random.Generator, scene: Scene, galaxies: np.ndarray) -> None:
    """Bright disks get arms, rings or tails; faint ones get clumps where the PSF would show them."""
    wavelengths = scene.instrument.wavelengths
    mag_i = galaxies["magnitudes"][:, I_BAND]
    resolved = (galaxies["bulge_share"] < MOST_BULGE_IN_DISKS) & (
        galaxies["disk_radius"] > 0.4 * scene.instrument.psf.fwhm_arcsec
    )
    detailed = resolved & (mag_i < DETAIL_MAG + 1.5)
    scene.objects += list(smooth_galaxies(galaxies[~detailed], wavelengths))
    for galaxy, magnitude in zip(galaxies[detailed], mag_i[detailed]):
        if galaxy["disk_axis_ratio"] < EDGE_ON_AXIS_RATIO:
            add_galaxy(rng, scene, galaxy, "edge_on")
        elif magnitude < DETAIL_MAG:
            add_galaxy(rng, scene, galaxy, str(rng.choice(list(DISK_KINDS), p=list(DISK_KINDS.values()))))
        else:
            light = clumpy_galaxy(
                rng, galaxy["disk_radius"], nanomaggies(galaxy["magnitudes"], wavelengths), wavelengths
            )
            scene.objects.append(transform(light, np.eye(2), galaxy["x"], galaxy["y"]))


def add_neighbours(rng: np.random.Generator, scene: Scene, x: float, y: float, radius: float, mag_i: float) -> None:
    """Unlensed galaxies, about as bright as lensed images, that lie by chance where such images would."""
    count = rng.integers(1, 4)
    neighbours = catalogue.galaxies_of_magnitude(rng, mag_i + rng.uniform(-2, 0.5, count))
    offset = radius * rng.uniform(0.6, 2.2, count) * np.exp(2j * np.pi * rng.random(count))
    neighbours["x"], neighbours["y"] = x + offset.real, y + offset.imag
    add_field(rng, scene, neighbours)
    scene.labels.append(("neighbours", x, y))


def add_massive_galaxy(
    rng: np.random.Generator,
    scene: Scene,
    x: float,
    y: float,
    settings: MockSettings,
    *,
    is_lens: bool,
    radius: float | None = None,
) -> None:
    """A galaxy, group or cluster that could be a lens, with its arcs if it is one."""
    wavelengths = scene.instrument.wavelengths
    radius = radius or lens_population.draw_einstein_radius(rng, settings.min_einstein_radius_arcsec)
    z_lens, z_source = lens_population.draw_redshifts(rng)
    galaxies = lens_population.lens_galaxies(rng, x, y, radius, z_lens, z_source)
    scene.objects.append(central := elliptical(rng, galaxies[0], wavelengths))
    add_field(rng, scene, galaxies[1:])
    if not is_lens:
        scene.labels.append(("massive", x, y))
    if rng.random() < CHANCE_NEIGHBOUR_SHARE * (0.4 if is_lens else 1):
        add_neighbours(rng, scene, x, y, radius, settings.source_mag)
    if is_lens:
        deflector = lens_population.build_deflector(
            rng, lens_population.halo_between(rng, galaxies, radius), radius, z_source
        )
        mag_i = settings.source_mag + rng.normal(0, 0.8)
        source = lens_population.draw_source(rng, z_source, mag_i, wavelengths, settings.source_stamps)
        scene.lenses.append(lens_population.lens_of(rng, deflector, source, scene.ray_step))
        scene.lenses[-1].galaxy_flux = central[:, FLUX].sum(axis=0)


def add_stars_and_artefacts(rng: np.random.Generator, scene: Scene) -> None:
    roll = rng.uniform(0, np.pi)
    for x, y in scene.random_places(rng, STARS_PER_ARCMIN2):
        mag_i = max(24 - rng.exponential(2.9), 11)
        scene.add("star", x, y, impostors.star(rng, x, y, mag_i, scene.instrument, roll))
    for x, y in scene.random_places(rng, TRAILS_PER_ARCMIN2):
        scene.add("trail", x, y, impostors.trail(rng, x, y, scene.instrument))
    scene.cosmic_rays_per_megapixel = COSMIC_RAYS_PER_MEGAPIXEL / scene.instrument.exposures**2
    scene.bleeds = True


def fill_realistic_scene(rng: np.random.Generator, scene: Scene, settings: MockSettings) -> None:
    add_field(rng, scene, scene.field_galaxies(rng, settings))
    add_stars_and_artefacts(rng, scene)
    for x, y in scene.random_places(rng, settings.lenses_per_arcmin2):
        add_massive_galaxy(rng, scene, x, y, settings, is_lens=True)
    # As many such galaxies without arcs as with them, so that the lens galaxy alone gives no lens away.
    for x, y in scene.random_places(rng, max(settings.lenses_per_arcmin2, MASSIVE_GALAXIES_PER_ARCMIN2)):
        add_massive_galaxy(rng, scene, x, y, settings, is_lens=False)
