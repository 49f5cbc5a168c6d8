"""Training the detector on mocks, and then on labelled real images if there are any."""

from collections.abc import Sequence
from pathlib import Path

from astropy.table import Table

from arcsift.detect.examples import load_examples
from arcsift.detect.learning import balanced, train_detector
from arcsift.detect.network import new_detector, save_detector
from arcsift.errors import InputError
from arcsift.mock.observation import instrument_of
from arcsift.settings import Settings
from arcsift.tables import write_table
from arcsift.tasks.patches import labelled_patches
from arcsift.tasks.real_examples import mixed_pools, real_examples
from arcsift.training import Run, threads

REAL_SHARE = 0.4
LABELLED_VARIANTS = 8
LABELLED_INJECTIONS = 0.9


def train(
    settings: Settings,
    example_files: Sequence[Path],
    pretrained: Path,
    out: Path,
    *,
    restored: bool,
    checkpoints: Path,
    cores: int,
) -> None:
    own = settings.detector
    bands = () if own.surveys == "many" else tuple(band.name for band in instrument_of(settings.mock).bands)
    detector, examples = new_detector(own, bands, pretrained, settings.seed), load_examples(example_files)
    if not any(len(example.boxes) for example in examples):
        raise InputError("the training scenes hold no lens; raise detector.scenes or detector.lenses_per_arcmin2")
    recipe = settings.model_dump(
        mode="json", include={"seed", "mock", "detector", "labelled"} | ({"restore"} if restored else set())
    )
    detector.restored = restored
    detector.training = {"seed": settings.seed, "mock": recipe["mock"], "mock_examples": len(examples)}
    stages = [checkpoints / f"round{number}.pt" for number in range(1 + len(own.real_steps))]
    with threads(cores):
        curve = train_detector(
            detector,
            balanced(examples),
            Run(own.steps, own.learning_rate, settings.seed, "detector", stages[0], str(recipe)),
        )
        if settings.labelled:
            patches = labelled_patches(settings.labelled, settings.out)
            real = real_examples(
                settings, detector, patches, variants=LABELLED_VARIANTS, injections=LABELLED_INJECTIONS
            )
            detector.training["real_examples"] = {kind: len(each) for kind, each in real.items()}
            # Each round looks anew for the galaxies that the detector gets wrong.
            for number, steps in enumerate(own.real_steps, 1):
                run = Run(
                    steps,
                    0.7**number * own.learning_rate,
                    settings.seed + number,
                    f"round {number}",
                    stages[number],
                    str(recipe),
                )
                done = curve[-1]["step"]
                curve += [
                    point | {"step": done + point["step"]}
                    for point in train_detector(detector, mixed_pools(detector, examples, real, REAL_SHARE), run)
                ]
    write_table(Table(curve), out / "curve.ecsv")
    save_detector(detector, out)
    for checkpoint in stages:
        checkpoint.unlink(missing_ok=True)
