"""Training both methods' networks, and the Mediatrix paper's study of its choices (section 3.3)."""

from functools import partial
from pathlib import Path

import numpy as np
from astropy.table import Table

from arcsift.arcs import segmentation
from arcsift.arcs.ann import Network, averaged, train_network
from arcsift.arcs.fann import train_with_fann
from arcsift.arcs.finder import ArcFinder, find_arcs, save_finder
from arcsift.arcs.objects import INPUT_SETS, prominence
from arcsift.arcs.truth import training_labels, true_arcs
from arcsift.files import atomic
from arcsift.imaging.frame import read_frame
from arcsift.parallel import run_jobs
from arcsift.report import figures
from arcsift.report.summary import figure_row, write_summary
from arcsift.seeds import stream
from arcsift.settings import Settings
from arcsift.tasks import arc_samples
from arcsift.tasks.real_sky import Patch, labelled_patches

NON_ARCS_PER_ARC = 2.5  # the paper's 437 to 175
TRAINING_SHARE = 0.8
THRESHOLDS = np.arange(-0.75, 0.76, 0.25)
NEURON_STUDY_SETS = ("a", "d", "j")
DEFAULT_NEURONS = 32
DEFAULT_NETWORKS = 5
DECAY = 3.0
FALSE_SHARE = 0.0015
LABELLED_VARIANTS = 2


def _save(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with atomic(path) as partial_path:
        np.savez(partial_path, **arrays)  # type: ignore[arg-type]


def write_paper_sample(settings: Settings, out: Path) -> None:
    _save(out, arc_samples.paper_sample(settings))


def _labelled_sample(settings: Settings, numbered: tuple[int, Patch]) -> arc_samples.Labelled:
    rng = stream(settings.seed, "labelled ridges", numbered[0])
    return arc_samples.patch_sample(
        rng, numbered[1], variants=LABELLED_VARIANTS, injections=1, stamps=settings.mock.source_stamps
    )


def write_ridge_sample(settings: Settings, out: Path, cores: int) -> None:
    samples = list(
        run_jobs(partial(arc_samples.scene_sample, settings), range(settings.arcs.scenes), cores=cores, label="scenes")
    )
    if settings.labelled:
        patches = list(enumerate(labelled_patches(settings.labelled, settings.out)))
        samples += run_jobs(partial(_labelled_sample, settings), patches, cores=cores, label="real images")
    _save(out, dict(zip(("inputs", "labels"), arc_samples.joined(samples))))


def paper_network(
    rng: np.random.Generator, settings: Settings, arcs: np.ndarray, non_arcs: np.ndarray, input_set: str, neurons: int
) -> Network:
    """The two groups are kept to the paper's proportion, or the network would learn to answer "no"."""
    non_arcs = rng.permutation(non_arcs)[: round(NON_ARCS_PER_ARC * len(arcs))]
    inputs = np.vstack([arcs, non_arcs])[:, INPUT_SETS[input_set]]
    train = train_with_fann if settings.arcs.engine == "fann" else train_network
    return train(rng, inputs, np.arange(len(inputs)) < len(arcs), neurons, epochs=80)


def default_network(
    rng: np.random.Generator, inputs: np.ndarray, labels: np.ndarray, start: Network | None = None
) -> Network:
    """`start` moved a little, or the average of several new networks, which ranks unfamiliar shapes more steadily."""
    importance = np.where(labels, prominence(inputs), 1)
    train = partial(
        train_network, rng, inputs, labels, DEFAULT_NEURONS, decay=DECAY / len(labels), importance=importance
    )
    return train(epochs=40, start=start) if start else averaged([train(epochs=250) for _ in range(DEFAULT_NETWORKS)])


def _validate(settings: Settings, sample: dict[str, np.ndarray], choice: tuple[str, str, int]) -> list[dict]:
    """A row for each threshold. Validation is always on noisy arcs, and every choice gets the same splits."""
    trained_on, input_set, neurons = choice
    rates = []
    for split in range(settings.arcs.splits):
        rng = stream(settings.seed, "arc split", split)
        (arcs, held_arcs), (others, held_others) = (
            np.split(rng.permutation(len(sample[name])), [int(TRAINING_SHARE * len(sample[name]))])
            for name in ("noisy", "non_arcs")
        )
        network = paper_network(rng, settings, sample[trained_on][arcs], sample["non_arcs"][others], input_set, neurons)
        held = sample["noisy"][held_arcs], sample["non_arcs"][held_others]
        rates.append([(network(group[:, INPUT_SETS[input_set]])[:, None] > THRESHOLDS).mean(axis=0) for group in held])
    mean, spread = np.mean(rates, axis=0), np.std(rates, axis=0)
    return [
        {"trained_on": trained_on, "input_set": input_set.upper(), "hidden_neurons": neurons, "threshold": threshold}
        | {
            "completeness": mean[0, n],
            "completeness_sd": spread[0, n],
            "false_positives": mean[1, n],
            "false_positives_sd": spread[1, n],
        }
        for n, threshold in enumerate(THRESHOLDS)
    ]


def study(settings: Settings, sample_path: Path, out: Path, cores: int) -> None:
    """The paper's Figures 3, 4 and 5."""
    sample, usual = dict(np.load(sample_path)), settings.arcs.hidden_neurons
    choices = {("noisy", name, neurons) for name in NEURON_STUDY_SETS for neurons in range(2, 16)}
    choices |= {(kind, name, usual) for kind in ("pure", "noisy") for name in INPUT_SETS}
    results = run_jobs(partial(_validate, settings, sample), sorted(choices), cores=cores, label="networks")
    table = Table([row for rows in results for row in rows])
    at_zero, with_usual, pure = table["threshold"] == 0, table["hidden_neurons"] == usual, table["trained_on"] == "pure"
    for name, varied, label, rows in [
        (
            "hidden_neurons",
            "hidden_neurons",
            "Hidden neurons",
            at_zero & ~pure & np.isin(table["input_set"], ["A", "D", "J"]),
        ),
        ("input_sets", "input_set", "Input set", at_zero & with_usual),
        ("thresholds", "threshold", "Threshold t", with_usual & pure & np.isin(table["input_set"], ["A", "D"])),
    ]:
        figures.save(figures.arc_study(table[rows], varied, label), out / name, table[rows])
    summary = []
    for name, published in (("A", ("0.90", "0.03")), ("D", ("0.80", "0.02"))):
        row = table[with_usual & pure & (table["input_set"] == name) & (table["threshold"] == 0.25)][0]
        for quantity, group, figure in zip(("completeness", "false_positives"), ("noisy", "non_arcs"), published):
            detail = f"± {row[quantity + '_sd']:.3f} over {settings.arcs.splits} splits of {len(sample[group])}"
            summary.append(
                figure_row(f"Set {name} at t = 0.25: {quantity.replace('_', ' ')}", row[quantity], detail, figure)
            )
    write_summary(summary, out)


def _false_scores(settings: Settings, finder: ArcFinder, number: int) -> tuple[list[float], int]:
    """The scores listed away from lensed light in a validation scene, and how many objects sep finds there."""
    pixels, lenses = arc_samples.crowded_scene(settings, "validation", number, paper_like=number % 2 == 0)
    frame = read_frame(pixels)
    arcs = find_arcs(finder, frame, frame.box, "default", 0.05)
    labels = training_labels(arcs, true_arcs(lenses))
    return [arc.score for arc, label in zip(arcs, labels) if label == 0], len(segmentation.segment(frame)[0])


def train(settings: Settings, paper_path: Path, ridge_path: Path, out: Path, cores: int) -> None:
    """Train both networks. The default's 0.5 is put where it flags 0.15% of other objects in validation scenes."""
    own, rng, paper = settings.arcs, stream(settings.seed, "arc networks"), np.load(paper_path)
    inputs, labels = arc_samples.joined([(part["inputs"], part["labels"]) for part in (paper, np.load(ridge_path))])
    networks = {
        "paper": paper_network(
            rng, settings, paper[own.train_on], paper["non_arcs"], own.input_set, own.hidden_neurons
        ),
        "default": default_network(rng, inputs, labels),
    }
    training = {
        "seed": settings.seed,
        "settings": own.model_dump(mode="json"),
        "ridges": len(labels),
        "arcs": int(labels.sum()),
    }
    finder = ArcFinder(networks, own.input_set, training)
    checked = list(
        run_jobs(partial(_false_scores, settings, finder), range(2 * own.test_scenes), cores=cores, label="validating")
    )
    false = sorted((score for scores, _ in checked for score in scores), reverse=True) + [0.05]
    allowed = int(FALSE_SHARE * sum(objects for _, objects in checked))
    networks["default"] = networks["default"].with_zero_at(2 * false[min(allowed, len(false) - 1)] - 1)
    save_finder(finder, out)
