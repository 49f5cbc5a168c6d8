"""Training both methods' networks."""

from functools import partial
from pathlib import Path

import numpy as np

from arcsift.arcs import segmentation
from arcsift.arcs.ann import Network, averaged, train_network
from arcsift.arcs.fann import train_with_fann
from arcsift.arcs.finder import ArcFinder, find_arcs, save_finder
from arcsift.arcs.objects import INPUT_SETS, RIDGE_INPUTS, prominence
from arcsift.arcs.truth import training_labels, true_arcs
from arcsift.files import atomic
from arcsift.imaging.frame import read_frame
from arcsift.parallel import run_jobs
from arcsift.report.metrics import threshold_allowing
from arcsift.seeds import stream
from arcsift.settings import Settings
from arcsift.tasks.train import arc_samples
from arcsift.tasks.train.patches import Patch, labelled_patches
from arcsift.tasks.train.traced_clusters import traced_clusters
from arcsift.tasks.train.traced_samples import traced_sample

NON_ARCS_PER_ARC = 2.5  # the paper's 437 to 175
DEFAULT_NEURONS = 32
DEFAULT_NETWORKS = 5
DECAY = 3.0
FALSE_SHARE = 0.005
LABELLED_VARIANTS = 2
# Most ridges are short and no arc. Only a sample of those under this many pixels is trained on, with more weight each.
SHORT_RIDGE_PX = 35
# How many times a traced cluster's other ridges, and its arcs, count beside those of mocks.
TRACED_WEIGHTS = (2, 6)


def _save(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with atomic(path) as partial_path:
        np.savez(partial_path, **arrays)  # type: ignore[arg-type]


def _save_sample(path: Path, samples: list[arc_samples.Labelled]) -> None:
    _save(path, dict(zip(("inputs", "labels"), arc_samples.joined(samples))))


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
        patches = list(enumerate(labelled_patches(settings.labelled)))
        samples += run_jobs(partial(_labelled_sample, settings), patches, cores=cores, label="real images")
    _save_sample(out, samples)


def write_traced_sample(settings: Settings, out: Path) -> None:
    clusters = traced_clusters(settings.arcs.traced_arcs, settings.search) if settings.arcs.traced_arcs else ()
    samples = [traced_sample(stream(settings.seed, "traced ridges", n), each) for n, each in enumerate(clusters)]
    _save_sample(out, samples)


def paper_network(
    rng: np.random.Generator, settings: Settings, arcs: np.ndarray, non_arcs: np.ndarray, input_set: str, neurons: int
) -> Network:
    """The two groups are kept to the paper's proportion, or the network would learn to answer "no"."""
    non_arcs = rng.permutation(non_arcs)[: round(NON_ARCS_PER_ARC * len(arcs))]
    inputs = np.vstack([arcs, non_arcs])[:, INPUT_SETS[input_set]]
    train = train_with_fann if settings.arcs.engine == "fann" else train_network
    return train(rng, inputs, np.arange(len(inputs)) < len(arcs), neurons, epochs=80)


def default_network(
    rng: np.random.Generator,
    inputs: np.ndarray,
    labels: np.ndarray,
    start: Network | None = None,
    weights: np.ndarray | float = 1,
) -> Network:
    """`start` moved a little, or the average of several new networks, which ranks unfamiliar shapes more steadily."""
    lengths = np.exp(inputs[:, RIDGE_INPUTS.index("log_length")])
    chances = np.where(labels, 1, np.minimum(lengths / SHORT_RIDGE_PX, 1) ** 2)
    importance, kept = weights * np.where(labels, prominence(inputs), 1 / chances), rng.random(len(labels)) < chances
    inputs, labels, importance = inputs[kept], labels[kept], importance[kept]
    train = partial(
        train_network, rng, inputs, labels, DEFAULT_NEURONS, decay=DECAY / len(labels), importance=importance
    )
    return train(epochs=40, start=start) if start else averaged([train(epochs=250) for _ in range(DEFAULT_NETWORKS)])


def _false_scores(settings: Settings, finder: ArcFinder, number: int) -> tuple[list[float], int]:
    """The scores listed away from lensed light in a validation scene, and how many objects sep finds there."""
    pixels, lenses = arc_samples.crowded_scene(settings, "validation", number, paper_like=number % 2 == 0)
    frame = read_frame(pixels)
    arcs = find_arcs(finder, frame, frame.box, "default", 0.05)
    labels = training_labels(arcs, true_arcs(lenses))
    return [arc.score for arc, label in zip(arcs, labels) if label == 0], len(segmentation.segment(frame)[0])


def train(settings: Settings, paper_path: Path, ridge_path: Path, traced_path: Path, out: Path, cores: int) -> None:
    """Train both networks. The default's 0.5 is put where it flags 0.5% of other objects in validation scenes."""
    own, rng, paper = settings.arcs, stream(settings.seed, "arc networks"), np.load(paper_path)
    parts = [(part["inputs"], part["labels"]) for part in (paper, np.load(ridge_path), np.load(traced_path))]
    inputs, labels = arc_samples.joined(parts)
    weights = np.append(np.ones(len(labels) - len(parts[-1][1])), np.choose(parts[-1][1], TRACED_WEIGHTS))
    networks = {
        "paper": paper_network(
            rng, settings, paper[own.train_on], paper["non_arcs"], own.input_set, own.hidden_neurons
        ),
        "default": default_network(rng, inputs, labels, weights=weights),
    }
    training = {
        "seed": settings.seed,
        "settings": own.model_dump(mode="json", exclude={"cluster_labels", "traced_arcs"}),
        "ridges": len(labels),
        "arcs": int(labels.sum()),
    }
    finder = ArcFinder(networks, own.input_set, training)
    checked = list(
        run_jobs(partial(_false_scores, settings, finder), range(2 * own.test_scenes), cores=cores, label="validating")
    )
    false = np.array([score for scores, _ in checked for score in scores])
    allowed = int(FALSE_SHARE * sum(objects for _, objects in checked))
    networks["default"] = networks["default"].with_zero_at(2 * threshold_allowing(false, allowed, 0.05) - 1)
    save_finder(finder, out)
