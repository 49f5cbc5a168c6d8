"""Training the detector from files of examples."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from astropy.table import Table

from arcsift.detect.compact import CompactDetector
from arcsift.detect.detector import Design, Detector
from arcsift.detect.example_files import load_examples
from arcsift.detect.examples import Example, Kind
from arcsift.detect.learning import train_network
from arcsift.detect.mining import SHARES, Miner
from arcsift.detect.score_fit import fit_score
from arcsift.detect.storage import new_detector, save_detector
from arcsift.errors import InputError
from arcsift.files import file_stamp
from arcsift.mock.observation import instrument_of
from arcsift.parallel import run_jobs
from arcsift.seeds import stream
from arcsift.settings import DetectorSettings, Settings
from arcsift.tables import write_table
from arcsift.tasks.train.variants import Variant
from arcsift.training import Curve, Run, threads

# The share of the filter's steps that come before the hard examples are known.
FIRST_ROUND_SHARE = 0.12
# The filter's batches and learning rate are this many times the Mask R-CNN's.
FILTER_FACTOR = 2


def _split(files: Sequence[Path]) -> tuple[list[Example], list[Example]]:
    """The examples to train on, and those held out."""
    examples = load_examples(files)
    return [each for each in examples if not each.is_held_out], [each for each in examples if each.is_held_out]


def _named(run: Run, name: str, steps: int, rate_factor: float = 1) -> Run:
    assert run.checkpoint
    checkpoint, rate = run.checkpoint / f"{name}.pt", rate_factor * run.learning_rate
    return replace(run, steps=steps, learning_rate=rate, label=name.replace("_", " "), checkpoint=checkpoint)


def _train_one(
    files: Sequence[Path], logits: Sequence[np.ndarray], cores: int, job: tuple[torch.nn.Module, Run, int]
) -> tuple[dict[str, torch.Tensor], Curve]:
    (network, run, batch_size), (examples, held_out) = job, _split(files)
    judged = held_out, Miner(held_out, logits[1])
    with threads(cores):
        curve = train_network(
            network, examples, Miner(examples, logits[0]), run, batch_size=batch_size, held_out=judged
        )
    return network.state_dict(), curve


def train_compact(
    detector: CompactDetector, files: Sequence[Path], own: DetectorSettings, run: Run, cores: int
) -> dict[str, Curve]:
    """Train both networks side by side, in place. `run.checkpoint` is a folder.

    The filter must have had some training: its logits say which examples are hard, and which windows on a real lens
    show the arcs.
    """
    examples, held_out = _split(files)
    with threads(cores):
        logits = [detector.filter.logits([each.view for each in part]) for part in (examples, held_out)]
    jobs = {
        "filter": (_named(run, "filter", own.filter_steps, FILTER_FACTOR), FILTER_FACTOR * own.batch_size),
        "mask_rcnn": (_named(run, "mask_rcnn", own.steps), own.batch_size),
    }
    work = [(detector.networks[name], *job) for name, job in jobs.items()]
    trained = run_jobs(partial(_train_one, files, logits, max(cores // 2, 1)), work, cores=cores, label="networks")
    results = dict(zip(jobs, list(trained)))
    for name, (weights, _) in results.items():
        detector.networks[name].load_state_dict(weights)
    detector.networks.eval()
    return {name: curve for name, (_, curve) in results.items()}


def _train_new(
    detector: Detector, files: Sequence[Path], own: DetectorSettings, run: Run, cores: int
) -> dict[str, Curve]:
    examples, held_out = _split(files)
    counts = Counter(each.kind for each in examples)
    if not counts[Kind.MOCK_LENS]:
        raise InputError("the training scenes hold no lens; raise detector.scenes or detector.lenses_per_arcmin2")
    detector.training["examples"] = {kind.name.lower(): count for kind, count in sorted(counts.items())}
    if not isinstance(detector, CompactDetector):
        # Tiles or crops with and without lenses are drawn in the proportion that they have.
        miner, judged = Miner(examples, shares=counts), (held_out, Miner(held_out, shares=counts))
        with threads(cores):
            network, whole = detector.networks["mask_rcnn"], _named(run, "mask_rcnn", own.steps)
            return {
                "mask_rcnn": train_network(network, examples, miner, whole, batch_size=own.batch_size, held_out=judged)
            }
    first_steps = max(round(FIRST_ROUND_SHARE * own.filter_steps), 1)
    miner = Miner(examples, shares={kind: share for kind, share in SHARES.items() if kind != Kind.REAL_LENS})
    with threads(cores):
        first = _named(run, "first_round_of_the_filter", first_steps, FILTER_FACTOR)
        train_network(detector.filter, examples, miner, first, batch_size=FILTER_FACTOR * own.batch_size)
    rest = own.model_copy(update={"filter_steps": own.filter_steps - first_steps})
    curves = train_compact(detector, files, rest, replace(run, seed=run.seed + 1), cores)
    with threads(cores):
        fit_score(stream(run.seed, "score"), detector, held_out)
    return curves


def train(
    settings: Settings,
    variant: Variant,
    example_files: Sequence[Path],
    pretrained: Path,
    out: Path,
    *,
    checkpoints: Path,
    cores: int,
) -> None:
    """Write a detector and its learning curves into `out`. An interrupted run goes on from its checkpoints."""
    own = variant.applied_to(settings).detector
    design = Design(
        bands=tuple(band.name for band in instrument_of(settings.mock).bands),
        restored=variant.is_restored,
        **own.model_dump(include={"architecture", "stretch", "filter_channels"}),
    )
    detector = new_detector(design, pretrained, settings.seed)
    detector.training = settings.model_dump(mode="json", include={"seed", "mock"})
    detector.training["detector"] = own.model_dump(mode="json", exclude={"pretrained"})
    key = str((detector.training, [file_stamp(path) for path in example_files]))
    run = Run(own.steps, own.learning_rate, settings.seed, "detector", checkpoints, key)
    for name, curve in _train_new(detector, example_files, own, run, cores).items():
        write_table(Table(curve), out / f"{name}_curve.ecsv")
    save_detector(detector, out)
    shutil.rmtree(checkpoints)
