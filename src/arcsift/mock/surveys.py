"""Stamps and fields from randomly varied surveys, for models that must work on any of them."""

import cv2
import numpy as np

from arcsift.imaging.pixels import Pixels, array_pixels
from arcsift.imaging.truth import TrueLens
from arcsift.mock import catalogue, impostors
from arcsift.mock import realistic_recipe as realistic
from arcsift.mock.blobs import transform
from arcsift.mock.clusters import ArcRecipe, add_cluster, single_arc_scene
from arcsift.mock.lens_population import draw_einstein_radius
from arcsift.mock.observation import observe
from arcsift.mock.psf import blurred
from arcsift.mock.random_surveys import as_picture, random_instrument
from arcsift.mock.scene import Scene
from arcsift.settings import MockSettings

SUBJECTS = {"lens": 0.52, "massive": 0.2, "spiral": 0.12, "ring": 0.04, "merger": 0.05, "edge_on": 0.03, "star": 0.04}
EXTRA_GROUP_SHARE = 0.15
# Of surveys with Euclid's pixels: those whose redder bands were resampled from larger ones.
UPSAMPLED_SHARE = 0.5
# Up to two of a cluster's sources are this much brighter than the rest, and larger, as those of famous arcs are.
GIANT_ARC_BRIGHTENING_MAG = (1.5, 4.5)


def _add_impostor(
    rng: np.random.Generator, scene: Scene, kind: str, x: float, y: float, radius: float, depth: float
) -> None:
    if kind == "star":
        mag_i = depth - rng.uniform(5, 12)
        scene.add(kind, x, y, impostors.star(rng, x, y, mag_i, scene.instrument, rng.uniform(0, np.pi)))
        return
    galaxy = catalogue.galaxies_of_magnitude(rng, np.array([min(depth - rng.uniform(3.5, 8), 23.5)]))[0]
    galaxy["x"], galaxy["y"], galaxy["bulge_share"] = x, y, rng.beta(1.2, 4)
    galaxy["disk_radius"] = radius * rng.uniform(0.5, 1.3)
    galaxy["bulge_radius"] = galaxy["disk_radius"] * rng.uniform(0.25, 0.8)
    realistic.add_galaxy(rng, scene, galaxy, kind)


def _density(rng: np.random.Generator, depth: float) -> float:
    return float(np.clip(46 * 10 ** (0.31 * (depth - 25.3)) * rng.lognormal(0, 0.3), 10, 330))


def _delivered(rng: np.random.Generator, scene: Scene, picture_odds: float) -> tuple[Pixels, list[TrueLens]]:
    seen = observe(rng, scene)
    if scene.instrument.pixel_scale_arcsec == 0.1 and rng.random() < UPSAMPLED_SHARE:
        seen.counts = seen.counts.astype(np.float32)
        for plane in seen.counts[1:]:
            plane[:] = cv2.GaussianBlur(plane, (0, 0), rng.uniform(1.1, 1.6))
    elif rng.random() < picture_odds:
        picture = as_picture(rng, seen.counts, scene.instrument)
        return array_pixels(picture, scene.instrument.pixel_scale_arcsec, picture=True), seen.lenses
    return seen.pixels, seen.lenses


def survey_stamp(rng: np.random.Generator, settings: MockSettings) -> tuple[Pixels, list[TrueLens]]:
    """A stamp of a random survey, around a lens or something like one."""
    instrument, depth = random_instrument(rng)
    scale = instrument.pixel_scale_arcsec
    radius = draw_einstein_radius(rng) * (2.5 if rng.random() < EXTRA_GROUP_SHARE else 1)
    while not instrument.psf.fwhm_arcsec + scale < radius < 80 * scale:
        radius = draw_einstein_radius(rng) * (1.3 if scale > 0.15 else 1)
    side = int(np.clip(rng.uniform(3.5, 8) * radius / scale, rng.uniform(56, 128), 280))
    scene = Scene(instrument, (side, side))
    realistic.add_field(rng, scene, catalogue.generate(rng, *scene.size_arcsec, _density(rng, depth)))
    realistic.add_stars_and_artefacts(rng, scene)
    if scale < 0.15 and rng.random() < 0.07:
        scene.cosmic_rays_per_megapixel = rng.uniform(300, 4000)
    kind = str(rng.choice(list(SUBJECTS), p=list(SUBJECTS.values())))
    x, y = np.array(scene.size_arcsec) / 2 + rng.normal(0, 2 * scale, 2)
    if kind in ("lens", "massive"):
        source_mag = min(depth - 1.0, 24.4) if scale > 0.15 else depth - 2.1
        own = settings.model_copy(update={"source_mag": source_mag})
        realistic.add_massive_galaxy(rng, scene, x, y, own, is_lens=kind == "lens", radius=radius)
    else:
        _add_impostor(rng, scene, kind, x, y, radius, depth)
    return _delivered(rng, scene, (0.55 if len(instrument.bands) == 3 else 0.1) * (1 if scale > 0.15 else 0.5))


def survey_cluster(rng: np.random.Generator, settings: MockSettings) -> tuple[Pixels, list[TrueLens]]:
    """A field of a random survey, with bright stars and disks, and usually a group or cluster with many arcs.

    Two in five are as deep and crowded as the space telescopes' images of famous clusters.
    """
    deep = rng.random() < 0.4
    instrument, depth = random_instrument(rng, deep=deep)
    if deep:
        instrument = instrument.model_copy(update={"pixel_scale_arcsec": max(instrument.pixel_scale_arcsec, 0.074)})
        instrument = instrument.model_copy(
            update={"psf": blurred(instrument.psf, max(1, 0.15 / instrument.psf.fwhm_arcsec))}
        )
    scale = instrument.pixel_scale_arcsec
    side = round(rng.uniform(380, 520) * max(1.2 if deep else 1, 0.07 / scale))
    scene = Scene(instrument, (side, side))
    realistic.add_field(rng, scene, catalogue.generate(rng, *scene.size_arcsec, _density(rng, depth)))
    realistic.add_stars_and_artefacts(rng, scene)
    for kind in rng.choice(["star", "star", "star", "edge_on", "edge_on", "spiral", "merger", "ring"], rng.poisson(4)):
        (x, y), radius = rng.uniform((0, 0), scene.size_arcsec), rng.lognormal(2.1, 0.5) * max(scale, 0.07)
        _add_impostor(rng, scene, kind, x, y, radius, depth - 1.5 * (kind == "star"))
    if rng.random() < 0.85:
        radius = rng.uniform(0.22, 0.42) * side * scale if deep else rng.uniform(0.1, 0.38) * min(side * scale, 70)
        source_mags = rng.normal(min(depth - 1.8, 25.6), 0.9, rng.integers(5, 14))
        source_mags[: rng.integers(3)] -= rng.uniform(*GIANT_ARC_BRIGHTENING_MAG)
        add_cluster(rng, scene, min(radius, 30), source_mags, settings)
    return _delivered(rng, scene, 0.6 if deep else 0.25)


def survey_arc(rng: np.random.Generator) -> tuple[Pixels, list[TrueLens]]:
    """One giant arc of a random survey, faint or bright and thin or thick, with its cluster out of view."""
    instrument, depth = random_instrument(rng, deep=rng.random() < 0.6)
    source_mags = min(depth - 3.5, 22.5), min(depth, 26)
    scene = single_arc_scene(rng, instrument, ArcRecipe(source_mags, rng.uniform(0.08, 0.35), 30, 12))
    realistic.add_field(rng, scene, catalogue.generate(rng, *scene.size_arcsec, rng.random() * _density(rng, depth)))
    return _delivered(rng, scene, 0.4)


def survey_artefacts(rng: np.random.Generator) -> Pixels:
    """A lens-free field crossed by what looks most like a giant arc: long spikes, and the edge of a deeper exposure."""
    instrument, depth = random_instrument(rng, deep=rng.random() < 0.7)
    side = round(420 * max(1, 0.07 / instrument.pixel_scale_arcsec))
    scene = Scene(instrument, (side, side))
    realistic.add_field(rng, scene, catalogue.generate(rng, *scene.size_arcsec, _density(rng, depth)))
    roll = float(rng.choice([0, rng.uniform(0, np.pi)]))
    for x, y in rng.uniform(-0.3, 1.3, (rng.integers(1, 5), 2)) * scene.size_arcsec:
        star = impostors.star(rng, x, y, depth - rng.uniform(8, 15), instrument, roll)
        spikes = star[star[:, 2] * star[:, 4] - star[:, 3] ** 2 < 0.01 * (star[:, 2] + star[:, 4]) ** 2]
        # A segmented mirror's spikes are stronger, longer, and made of several strands.
        strands = [
            transform(spikes, np.eye(2), *rng.normal(0, 2.5 * instrument.psf.fwhm_arcsec, 2))
            for _ in range(rng.integers(3))
        ]
        scene.objects.append(np.vstack([star, *strands]))
    counts = observe(rng, scene).counts
    if rng.random() < 0.5:
        rows, columns = np.indices(scene.shape) - side / 2
        angle, sigma = rng.uniform(0, 2 * np.pi), np.sqrt(instrument.sky_variance) / instrument.gain_e_per_adu
        beyond = columns * np.cos(angle) + rows * np.sin(angle) > rng.uniform(0, 0.4 * side)
        counts = counts + beyond * (sigma * rng.lognormal(2, 1))[:, None, None]
    if rng.random() < 0.6:
        return array_pixels(as_picture(rng, counts, instrument), instrument.pixel_scale_arcsec, picture=True)
    return array_pixels(counts.astype(np.float32), instrument.pixel_scale_arcsec)
