"""The arc finder's samples: single arcs, non-arcs, and crowded scenes."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from arcsift.arcs import segmentation
from arcsift.arcs.objects import RIDGE_INPUTS, Objects, objects_of, ridge_objects, segmented_objects
from arcsift.arcs.truth import TrueArc, traced, training_labels, true_arcs
from arcsift.errors import InputError
from arcsift.imaging.frame import Frame, read_frame
from arcsift.imaging.pixels import Pixels
from arcsift.imaging.tiles import Box
from arcsift.imaging.truth import TrueLens
from arcsift.inputs.layers import OpenFiles
from arcsift.instruments import load_instrument
from arcsift.mock.clusters import ArcRecipe, add_cluster, single_arc_scene
from arcsift.mock.degradation import degraded
from arcsift.mock.observation import Camera, draw_scene, observe
from arcsift.mock.surveys import survey_arc, survey_artefacts, survey_cluster, survey_stamp
from arcsift.seeds import stream
from arcsift.settings import MockSettings, Settings
from arcsift.tasks.train.patches import Patch, survey_patches
from arcsift.tasks.train.real_sky import open_patch

PAPER_INSTRUMENT = "hst_wfpc2"
# What counts as an arc, wherever arcs are counted.
MIN_LENGTH_TO_WIDTH = 5.0
MIN_SNR = 20.0
FIELD = MockSettings(
    recipe="realistic", instrument=PAPER_INSTRUMENT, size_px=800, galaxies_per_arcmin2=110, lenses_per_arcmin2=0
)
STAMPS_PER_SCENE = 4

Labelled = tuple[np.ndarray, np.ndarray]
"""Rows of network inputs, and whether each is an arc."""


def is_arc(arc: TrueArc) -> bool:
    return arc.snr >= MIN_SNR and arc.length_to_width >= MIN_LENGTH_TO_WIDTH


def single_arc(settings: Settings, purpose: str, number: int) -> tuple[Frame, TrueArc, Objects]:
    """A noisy frame with one arc, the truth about it, and the objects that segmentation finds in the pure arc."""
    rng, instrument = stream(settings.seed, f"single arc {purpose}", number), load_instrument(PAPER_INSTRUMENT)
    while True:
        camera = Camera(rng, single_arc_scene(rng, instrument, ArcRecipe()))
        seen = camera.expose(rng)
        if arcs := [arc for arc in true_arcs(seen.lenses) if is_arc(arc)]:
            break
    frame = read_frame(seen.pixels)
    pure = camera.expected_counts(camera.psf(camera.box))[0] / np.float32(frame.calibration.noise[0])
    filaments = segmentation.filaments(*segmentation.extract(pure, 1.0), pure, frame.valid)
    return frame, max(arcs, key=lambda arc: arc.snr), objects_of(filaments, frame)


def on_arc(objects: Objects, arc: TrueArc) -> np.ndarray:
    """The inputs of the longest object that lies along the arc: one row, or none."""
    along = np.flatnonzero(traced(objects.arcs, [arc])[:, 0])
    return objects.inputs[sorted(along, key=lambda n: -objects.arcs[n].length)[:1]]


def lens_free_frames(settings: Settings, purpose: str) -> Iterator[tuple[Frame, Objects]]:
    """Frames with their preselected objects, until there are enough. The user's images are split between purposes."""
    total = 0

    def frames() -> Iterator[Frame]:
        if not settings.arcs.non_arc_images:
            for number in count():
                rng = stream(settings.seed, f"non-arcs {purpose}", number)
                yield read_frame(observe(rng, draw_scene(rng, FIELD, load_instrument(PAPER_INSTRUMENT))).pixels)
        assert settings.arcs.non_arc_images
        unlabelled = settings.model_copy(update={"lenses": None, "grades": None})
        for patch in survey_patches(unlabelled, settings.arcs.non_arc_images)[int(purpose == "test") :: 2]:
            with OpenFiles() as files:
                yield open_patch(patch, files).frame

    for frame in frames():
        objects = segmented_objects(frame)
        yield frame, objects
        if (total := total + len(objects.arcs)) >= settings.arcs.non_arcs:
            return
    raise InputError(
        f"{settings.arcs.non_arc_images}: half of these images hold {total} preselected objects, fewer than "
        f"arcs.non_arcs ({settings.arcs.non_arcs}); add images or lower it"
    )


def crowded_scene(settings: Settings, purpose: str, number: int, *, paper_like: bool) -> tuple[Pixels, list[TrueLens]]:
    """A cluster on a WFPC2 chip, like those that the paper searched, or a field of a random survey."""
    rng = stream(settings.seed, f"crowded {purpose} {paper_like}", number)
    if not paper_like:
        return survey_cluster(rng, settings.mock)
    scene = draw_scene(rng, FIELD.model_copy(update={"size_px": 600}), load_instrument(PAPER_INSTRUMENT))
    add_cluster(rng, scene, rng.uniform(8, 22), rng.normal(25, 0.9, 8), settings.mock)
    seen = observe(rng, scene)
    return seen.pixels, seen.lenses


def ridge_sample(frame: Frame, lenses: list[TrueLens], *, arcs_only: bool = False) -> Labelled:
    objects = ridge_objects(frame)
    labels = training_labels(objects.arcs, true_arcs(lenses))
    kept = labels >= int(arcs_only)
    return objects.inputs[kept], labels[kept] == 1


def joined(samples: list[Labelled]) -> Labelled:
    inputs = np.vstack([np.empty((0, len(RIDGE_INPUTS))), *(inputs for inputs, _ in samples)])
    return inputs.astype(np.float32), np.concatenate([np.empty(0, bool), *(labels for _, labels in samples)])


def scene_sample(settings: Settings, number: int) -> Labelled:
    """The ridges of one crowded scene, of a lone arc, and of some stamps, which teach galaxy-scale arcs and rings."""
    rng = stream(settings.seed, "arc stamps", number)
    scenes = [crowded_scene(settings, "train", number, paper_like=number % 8 == 0), survey_arc(rng)]
    scenes += [survey_stamp(rng, settings.mock) for _ in range(STAMPS_PER_SCENE)]
    if number % 3 == 0:
        scenes.append((survey_artefacts(stream(settings.seed, "artefacts", number)), []))
    return joined([ridge_sample(read_frame(pixels), lenses) for pixels, lenses in scenes])


def patch_sample(
    rng: np.random.Generator, patch: Patch, *, variants: int, injections: float, stamps: Path | None
) -> Labelled:
    """A real patch's own ridges, away from its known lenses, as non-arcs, and the ridges of injected arcs."""
    samples = []
    with OpenFiles() as files:
        sky = open_patch(patch, files)
        for number in range(variants if sky.frame.valid.any() else 0):
            frame = read_frame(degraded(rng, sky.frame, sky.frame.box)) if number else sky.frame
            objects, (dx, dy) = ridge_objects(frame), np.subtract(sky.frame.box[:2], frame.box[:2])
            # A lens's stamp may hold arcs anywhere, if it is a cluster's.
            clear = np.array([sky.is_clear(arc.x + dx, arc.y + dy, 2) for arc in objects.arcs], bool)
            samples.append((objects.inputs[clear], np.zeros(clear.sum(), bool)))
            for _ in range(rng.poisson(injections)):
                if made := sky.injected(rng, stamps, snr=(25, 300)):
                    pixels, lens = made
                    box = Box.around(lens.x, lens.y, 2 * lens.einstein_radius_px + 80).clip(pixels.box)
                    samples.append(ridge_sample(read_frame(pixels, box, sky.frame.calibration), [lens], arcs_only=True))
    return joined(samples)


def paper_sample(settings: Settings) -> dict[str, np.ndarray]:
    """The nine inputs of pure arcs, noisy arcs and non-arcs, and the default method's ridges in the same frames.

    Row n of `pure` and of `noisy` is the same arc; both versions passed segmentation and preselection.
    """
    pure, noisy, non_arcs, ridges = [], [], [], []
    for number in range(settings.arcs.single_arcs):
        frame, arc, pure_objects = single_arc(settings, "train", number)
        pair = on_arc(pure_objects, arc), on_arc(segmented_objects(frame), arc)
        if len(pair[0]) and len(pair[1]):
            pure.append(pair[0][0])
            noisy.append(pair[1][0])
        found = on_arc(ridge_objects(frame), arc)
        ridges.append((found, np.ones(len(found), bool)))
    for frame, objects in lens_free_frames(settings, "train"):
        non_arcs.append(objects.inputs)
        ridges.append(ridge_sample(frame, []))
    inputs, labels = joined(ridges)
    return {
        "pure": np.array(pure),
        "noisy": np.array(noisy),
        "non_arcs": np.vstack(non_arcs),
        "inputs": inputs,
        "labels": labels,
    }
