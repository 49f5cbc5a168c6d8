"""What the detector is trained from: pretrained weights and examples cut from mocks."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download

from arcsift.detect.examples import Example, examples_of, save_examples
from arcsift.errors import InputError, cause_of
from arcsift.files import atomic
from arcsift.imaging.frame import read_frame
from arcsift.imaging.pixels import Pixels
from arcsift.imaging.truth import TrueLens
from arcsift.mock.observation import draw_scene, instrument_of, observe
from arcsift.mock.surveys import survey_stamp
from arcsift.parallel import run_jobs
from arcsift.seeds import stream
from arcsift.settings import Settings
from arcsift.tasks.finders import load_part
from arcsift.tasks.variants import Variant

PRETRAINED_FILE = "model.safetensors"
PLAIN_PER_STAMP = 2
PLAIN_PER_ARCMIN2 = 45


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


def scene_examples(settings: Settings, restorer: Path | None, clear: bool, number: int) -> list[Example]:
    rng, own = stream(settings.seed, "detector train", number), settings.detector

    def examples(pixels: Pixels, lenses: list[TrueLens], most_plain: int) -> list[Example]:
        frame = read_frame(pixels)
        seen = load_part("restore", restorer).restore_frame(frame) if restorer else frame
        return examples_of(rng, seen, lenses, own, most_plain=most_plain)

    if own.surveys == "many":
        return examples(*survey_stamp(rng, settings.mock), PLAIN_PER_STAMP)
    crowded = {"size_px": own.scene_px, "lenses_per_arcmin2": own.lenses_per_arcmin2, "whole_chip": False}
    scene = draw_scene(rng, settings.mock.model_copy(update=crowded), instrument_of(settings.mock))
    observed, plain = observe(rng, scene, clear=clear), round(PLAIN_PER_ARCMIN2 * scene.area_arcmin2)
    found = examples(observed.pixels, observed.lenses, plain // 4)
    if not own.has_windows:
        return found
    # In a scene this rich, most bright galaxies are lenses. Its twin without arcs keeps that from being learnt.
    return found + examples(observe(rng, replace(scene, lenses=[]), clear=clear).pixels, [], plain + 1)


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
