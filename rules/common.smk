# Shards, resources and the functions that rules use to name their inputs.

import json

from arcsift import __version__, models
from arcsift.inputs.listing import grade_files
from arcsift.instruments import load_instrument
from arcsift.report.captions import CAPTIONS
from arcsift.tasks.preflight import images_fingerprint
from arcsift.tasks.train.variants import VARIANTS as PAPER_VARIANTS

IS_COMPACT = SETTINGS.detector.architecture == "compact"
# PSF-Net has one input per band, so it cannot serve a detector for every survey.
VARIANTS = ["noisy", "restored"] if SETTINGS.restore.compare and SETTINGS.detector.surveys != "many" else ["noisy"]
TILES = {"validation": SETTINGS.sample.validation_tiles, "test": SETTINGS.sample.test_tiles}
WORK = OUT / "search" / "work"
# Passed as a resource, since a changed param would plan and merge again whenever --cores changes.
SHARDS_AT_ONCE = min(workflow.resource_settings.cores or 1, 64)
SEARCH_OUTPUTS = ["candidates.ecsv", "arcs.ecsv", "images.ecsv", "candidates.reg", "report.html", "provenance.yaml"]
SEARCH_OUTPUTS += ["targets.ecsv"] * bool(SETTINGS.search.at or SETTINGS.search.stamps)
SECTIONS = {
    "Detector": OUT / "evaluation/detector",
    **({"Restoration": OUT / "evaluation/restoration"} if "restored" in VARIANTS else {}),
    "Arc_finder": OUT / "evaluation/arcs",
    "Choices_of_the_Mediatrix_paper": OUT / "evaluation/arc_study",
}

EXAMPLE_SETTINGS = {"architecture", "stretch", "boxes", "scene_px", "crop_px", "lenses_per_arcmin2", "surveys"}
ARC_SETTINGS = set(type(SETTINGS.arcs).model_fields) - {"cluster_labels"}
RESTORE_SETTINGS = set(type(SETTINGS.restore).model_fields) - {"compare"}
SHARD_SETTINGS = set(type(SETTINGS.search).model_fields) - {"shard_megapixels", "format"}

# The paper's architecture on whole scenes; otherwise a step's examples are small windows or crops.
ON_WHOLE_SCENES = not (IS_COMPACT or SETTINGS.detector.crop_px)
SCENE_MB = 0.1 if SETTINGS.detector.surveys == "many" else 18 * (SETTINGS.detector.scene_px / 1000) ** 2
MOCK_MEMORY_MB = 4000 if SETTINGS.mock.whole_chip or SETTINGS.mock.size_px > 3000 else 1200
SEARCH_MEMORY_MB = 2500 if IS_COMPACT else 6000
REAL_SHARDS = 8 if SETTINGS.labelled else 0
# The compact detector's two networks train side by side, unless a second detector needs the other core.
TRAINING_THREADS = 2 // len(VARIANTS) if IS_COMPACT else 8
TRAINING_MEMORY_MB = (16000 if ON_WHOLE_SCENES else 3000) + SETTINGS.detector.scenes * SCENE_MB + 1000 * REAL_SHARDS
STEP_MINUTES = SETTINGS.detector.batch_size * (0.01 if ON_WHOLE_SCENES else 0.0005 if IS_COMPACT else 0.004)
TRAINING_MINUTES = 20 + STEP_MINUTES * (SETTINGS.detector.steps + IS_COMPACT * SETTINGS.detector.filter_steps / 4)


wildcard_constraints:
    shard=r"\d+",
    split="validation|test",
    variant="|".join(PAPER_VARIANTS),
    digest="[0-9a-f]+",


def growing(amount):
    """A resource that doubles with each retry."""
    return lambda wildcards, attempt: int(amount * 2 ** (attempt - 1))


def used(*whole, **parts):
    """The settings that a rule depends on. Snakemake runs the rule again when these, or the version, change."""
    chosen = SETTINGS.model_dump(mode="json", include=dict.fromkeys(whole, True) | parts)
    if "mock" in whole:
        chosen["instrument"] = load_instrument(SETTINGS.mock.instrument).model_dump(mode="json")
    return lambda wildcards: json.dumps(chosen | {"version": __version__}, sort_keys=True)


def given(*paths):
    return [path for path in paths if path]


def shards(total, size):
    return range(-(-total // size))


def numbers_in(shard, total, size):
    return int(shard) * size, min((int(shard) + 1) * size, total)


SCENE_SHARDS = shards(SETTINGS.detector.scenes, SETTINGS.detector.scenes_per_job)


def scene_numbers(wildcards):
    return numbers_in(wildcards.shard, SETTINGS.detector.scenes, SETTINGS.detector.scenes_per_job)


def tile_numbers(wildcards):
    return numbers_in(wildcards.shard, TILES[wildcards.get("split", "test")], SETTINGS.sample.tiles_per_job)


def blank_numbers(wildcards):
    return numbers_in(wildcards.shard, SETTINGS.sample.blank_tiles, SETTINGS.sample.tiles_per_job)


def restorer_of(wildcards):
    return rules.train_restorer.output.model if wildcards.variant == "restored" else []


def truth_of(split):
    return [OUT / f"mocks/{split}/{n}/truth.ecsv" for n in shards(TILES[split], SETTINGS.sample.tiles_per_job)]


def candidates_of(split, variants=VARIANTS):
    def file(name, shard):
        return f"drawn_{shard}.ecsv" if PAPER_VARIANTS[name].is_clear else f"{split}/{shard}/candidates.ecsv"

    numbers = shards(TILES[split], SETTINGS.sample.tiles_per_job)
    return {name: [OUT / "found" / name / file(name, n) for n in numbers] for name in variants}


def blank_scores():
    numbers = shards(SETTINGS.sample.blank_tiles, SETTINGS.sample.tiles_per_job)
    return {f"blank_{name}": [OUT / f"found/{name}/blank_{n}.ecsv" for n in numbers] for name in VARIANTS}


def image_files(wildcards):
    try:
        return images_fingerprint(SETTINGS)
    except InputError as error:
        sys.exit(f"arcsift: {error}")


def model_checksums(wildcards):
    root = SETTINGS.search.model or models.PACKAGED
    return [models.checksum(path.parent) for path in sorted(root.glob(f"*/{models.DESCRIPTION}"))]


def starting_model(wildcards):
    """Snakemake clears a rule's outputs before it runs, which would delete a model that is adapted a second time."""
    if SETTINGS.search.model and SETTINGS.search.model.resolve().is_relative_to((OUT / "adapt").resolve()):
        sys.exit(f"arcsift: {SETTINGS.search.model} would be replaced by adapt; copy it elsewhere, or change out")
    return model_checksums(wildcards)


def searched_shards(wildcards):
    with checkpoints.index.get().output.plan.open() as file:
        return [WORK / f"found/{name}.json" for name in json.load(file)["shards"]]
