"""The detector's training examples from mocks."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from arcsift.detect.crops import crop_examples
from arcsift.detect.example_files import save_examples
from arcsift.detect.examples import Example, window_examples
from arcsift.detect.whole_tile import tile_example, tile_view
from arcsift.imaging.frame import Frame, read_frame
from arcsift.imaging.pixels import Pixels
from arcsift.mock.observation import draw_scene, instrument_of, observe
from arcsift.mock.paper_recipe import add_further_lenses
from arcsift.mock.scene import Scene
from arcsift.mock.surveys import survey_stamp
from arcsift.mock.training_scenes import crowded_scene, wide_scene
from arcsift.parallel import run_jobs
from arcsift.seeds import stream
from arcsift.settings import MockSettings, Settings
from arcsift.tasks.search.finders import load_part
from arcsift.tasks.train.variants import Variant

PLAIN_PER_STAMP = 2
PLAIN_PER_ARCMIN2 = 70
WIDE_SHARE = 0.33
# Training scenes are crowded with bright galaxies, which would otherwise compete for the wide windows.
QUOTA_FACTOR = 2.5
# With `surveys: many`, this share of the scenes are stamps of random surveys, and the rest are of `mock.instrument`.
STAMP_SHARE = 0.97
HELD_OUT_EVERY = 20


def _crowded(settings: Settings) -> MockSettings:
    """The realistic recipe's lenses are larger, so its scenes are wider and less dense."""
    own, (wider, sparser) = settings.detector, (1.4, 5) if settings.mock.recipe == "realistic" else (1, 1)
    scene = {"size_px": round(wider * own.scene_px), "lenses_per_arcmin2": own.lenses_per_arcmin2 / sparser}
    return settings.mock.model_copy(update=scene | {"whole_chip": False})


def _scenes(rng: np.random.Generator, mock: MockSettings) -> list[tuple[Scene, float]]:
    """Scenes to cut windows or crops from, each with the number of those without a lens to keep per arcmin²."""
    instrument = instrument_of(mock)
    if mock.recipe == "realistic" and rng.random() < WIDE_SHARE:
        return [(wide_scene(rng, mock, instrument), PLAIN_PER_ARCMIN2 / 3)]
    if mock.recipe == "realistic":
        return [(crowded_scene(rng, mock, instrument), PLAIN_PER_ARCMIN2)]
    scene = draw_scene(rng, mock, instrument)
    add_further_lenses(rng, scene, mock)
    # In a scene this rich, most bright galaxies are lenses. Its twin without arcs keeps that from being learnt.
    return [(scene, PLAIN_PER_ARCMIN2 / 4), (replace(scene, lenses=[]), 1.6 * PLAIN_PER_ARCMIN2)]


def scene_examples(settings: Settings, restorer: Path | None, clear: bool, number: int) -> list[Example]:
    rng, own, mock = stream(settings.seed, "detector train", number), settings.detector, _crowded(settings)

    def frame_of(pixels: Pixels) -> Frame:
        frame = read_frame(pixels)
        return load_part("restore", restorer).restore_frame(frame) if restorer else frame

    examples = []
    if own.architecture == "paper" and not own.crop_px:
        seen = observe(rng, draw_scene(rng, mock, instrument_of(mock)), clear=clear)
        examples.append(tile_example(frame_of(seen.pixels), seen.lenses, own))
    elif own.surveys == "many" and rng.random() < STAMP_SHARE:
        pixels, lenses = survey_stamp(rng, settings.mock)
        examples += window_examples(rng, frame_of(pixels), lenses, own, most_plain=PLAIN_PER_STAMP)
    else:
        for scene, plain_per_arcmin2 in _scenes(rng, mock):
            seen, most = observe(rng, scene, clear=clear), round(plain_per_arcmin2 * scene.area_arcmin2)
            frame = frame_of(seen.pixels)
            if own.crop_px:
                view = tile_view(frame, own.stretch)[1]
                examples += crop_examples(rng, frame, view, seen.lenses, own, most_plain=most)
            else:
                examples += window_examples(rng, frame, seen.lenses, own, most_plain=most, quota_factor=QUOTA_FACTOR)
    return [replace(example, is_held_out=number % HELD_OUT_EVERY == HELD_OUT_EVERY - 1) for example in examples]


def mock_examples(
    settings: Settings, numbers: range, *, restorer: Path | None = None, clear: bool = False, cores: int
) -> list[Example]:
    scenes = run_jobs(partial(scene_examples, settings, restorer, clear), numbers, cores=cores, label="scenes")
    return [each for scene in scenes for each in scene]


def write_examples(
    settings: Settings, variant: Variant, numbers: range, restorer: Path | None, out: Path, cores: int
) -> None:
    own = variant.applied_to(settings)
    save_examples(mock_examples(own, numbers, restorer=restorer, clear=variant.is_clear, cores=cores), out)
