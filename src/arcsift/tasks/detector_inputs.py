"""What the detector is trained from: pretrained weights and examples cut from mocks."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download

from arcsift.detect.example_files import save_examples
from arcsift.detect.examples import Example, examples_of
from arcsift.errors import InputError, cause_of
from arcsift.files import atomic
from arcsift.imaging.frame import Frame, read_frame
from arcsift.imaging.pixels import Pixels
from arcsift.mock.observation import draw_scene, instrument_of, observe
from arcsift.mock.paper_recipe import add_further_lenses
from arcsift.mock.realistic_recipe import add_bright_disks
from arcsift.mock.scene import Scene
from arcsift.mock.surveys import survey_stamp
from arcsift.parallel import run_jobs
from arcsift.seeds import stream
from arcsift.settings import MockSettings, Settings
from arcsift.tasks.finders import load_part
from arcsift.tasks.variants import Variant

PRETRAINED_FILE = "model.safetensors"
PLAIN_PER_STAMP = 2
PLAIN_PER_ARCMIN2 = 70
DISKS_PER_LENS = 2
# Training scenes are crowded with bright galaxies, which would otherwise compete for the wide windows.
RICHNESS = 2.5
# What a detector for many surveys is trained on: their stamps, and scenes of its own instrument in both recipes.
MANY_SURVEYS = {"stamp": 0.88, "paper": 0.06, "realistic": 0.06}


def fetch_pretrained(name: str, out: Path) -> None:
    """Copy Swin-T's weights from a folder or from the Hugging Face hub, so that no later job needs the network."""
    try:
        source = Path(name) / PRETRAINED_FILE if Path(name).is_dir() else hf_hub_download(name, PRETRAINED_FILE)
        with atomic(out) as partial_path:
            shutil.copyfile(source, partial_path)
    except Exception as error:
        raise InputError(
            f"detector.pretrained: cannot get {PRETRAINED_FILE} from '{name}': {cause_of(error)}"
        ) from None


def _crowded(settings: Settings, recipe: str) -> MockSettings:
    """The realistic recipe's lenses are larger, so its scenes are wider and less dense."""
    own, (wider, sparser) = settings.detector, (1.4, 5) if recipe == "realistic" else (1, 1)
    scene = {"size_px": round(wider * own.scene_px), "lenses_per_arcmin2": own.lenses_per_arcmin2 / sparser}
    return settings.mock.model_copy(update=scene | {"recipe": recipe, "whole_chip": False})


def scene_examples(settings: Settings, restorer: Path | None, clear: bool, number: int) -> list[Example]:
    rng, own = stream(settings.seed, "detector train", number), settings.detector

    def frame_of(pixels: Pixels) -> Frame:
        frame = read_frame(pixels)
        return load_part("restore", restorer).restore_frame(frame) if restorer else frame

    def examples(scene: Scene, most_plain: float) -> list[Example]:
        seen, most = observe(rng, scene, clear=clear), round(most_plain * scene.area_arcmin2)
        return examples_of(rng, frame_of(seen.pixels), seen.lenses, own, most_plain=most, richness=RICHNESS)

    recipe: str = settings.mock.recipe
    if own.surveys == "many":
        recipe = rng.choice(list(MANY_SURVEYS), p=list(MANY_SURVEYS.values())) if own.shows_bands else "stamp"
    if recipe == "stamp":
        pixels, lenses = survey_stamp(rng, settings.mock)
        return examples_of(rng, frame_of(pixels), lenses, own.without_bands(), most_plain=PLAIN_PER_STAMP)
    mock = _crowded(settings, recipe)
    scene = draw_scene(rng, mock, instrument_of(mock))
    if recipe == "realistic":
        add_bright_disks(rng, scene, DISKS_PER_LENS * mock.lenses_per_arcmin2)
        return examples(scene, PLAIN_PER_ARCMIN2)
    if not own.has_windows:
        return examples(scene, 0)
    add_further_lenses(rng, scene, mock)
    # In a scene this rich, most bright galaxies are lenses. Its twin without arcs keeps that from being learnt.
    return examples(scene, PLAIN_PER_ARCMIN2 / 4) + examples(replace(scene, lenses=[]), 1.6 * PLAIN_PER_ARCMIN2)


def mock_examples(
    settings: Settings, numbers: range, *, restorer: Path | None = None, clear: bool = False, cores: int
) -> list[Example]:
    scenes = run_jobs(partial(scene_examples, settings, restorer, clear), numbers, cores=cores, label="scenes")
    return [example for scene in scenes for example in scene]


def write_examples(
    settings: Settings, variant: Variant, numbers: range, restorer: Path | None, out: Path, cores: int
) -> None:
    own = variant.applied_to(settings)
    save_examples(mock_examples(own, numbers, restorer=restorer, clear=variant.is_clear, cores=cores), out)
