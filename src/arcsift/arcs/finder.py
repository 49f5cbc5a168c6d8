"""The arc finder: objects, their scores, and the model folder that holds both methods' networks."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from arcsift import models
from arcsift.arcs.ann import Network, read_net, write_net
from arcsift.arcs.bridges import split_at_bridge
from arcsift.arcs.objects import INPUT_SETS, METHODS, RIDGE_INPUTS
from arcsift.arcs.spikes import is_spike_or_trail
from arcsift.errors import InputError
from arcsift.imaging.findings import Arc, distinct_arcs
from arcsift.imaging.frame import Frame
from arcsift.imaging.tiles import Box

EDGE_PX = 12
CONTEXT_PX = 150
WORTH_REREADING = 0.05


@dataclass
class ArcFinder:
    networks: dict[str, Network]
    """By method."""
    input_set: str
    training: dict[str, Any]

    def scores(self, inputs: np.ndarray, method: str) -> np.ndarray:
        """(R + 1) / 2, so that the paper's threshold t = 0 is a score of 0.5."""
        chosen = inputs[:, INPUT_SETS[self.input_set]] if method == "paper" else inputs
        return (self.networks[method](chosen) + 1) / 2


def _scored(finder: ArcFinder, frame: Frame, method: str, least: float) -> list[Arc]:
    objects = METHODS[method](frame)
    scores = finder.scores(objects.inputs, method)
    return [replace(make(), score=float(score)) for make, score in zip(objects.makers, scores) if score >= least]


def find_arcs(finder: ArcFinder, frame: Frame, core: Box, method: str, min_score: float) -> list[Arc]:
    """The arcs whose middle lies in `core`. One that runs off the frame is traced again in a box around it."""
    arcs: list[Arc] = []
    has_rules = method != "paper"

    def is_artefact(seen_in: Frame, arc: Arc) -> bool:
        return has_rules and is_spike_or_trail(seen_in, arc)

    def keep(seen_in: Frame, arc: Arc) -> None:
        if arc.score >= min_score and not is_artefact(seen_in, arc):
            arcs.extend(split_at_bridge(seen_in, arc) if has_rules else [arc])

    for arc in _scored(finder, frame, method, min(min_score, WORTH_REREADING)):
        if not core.grow(EDGE_PX).holds(arc.x, arc.y):
            continue
        reach = arc.bounds.grow(EDGE_PX).clip(frame.source.box)
        if reach.clip(frame.box) == reach or arc.score < WORTH_REREADING:
            keep(frame, arc)
        elif not is_artefact(frame, arc):
            wider = frame.covering(reach.grow(CONTEXT_PX + round(arc.length)))
            for whole in _scored(finder, wider, method, min_score):
                if whole.distance_to(arc.x, arc.y) < max(arc.width, 3):
                    keep(wider, whole)
    return distinct_arcs(arcs)


def save_finder(finder: ArcFinder, folder: Path) -> None:
    for method, network in finder.networks.items():
        write_net(network, folder / f"{method}.net")
    description = {"input_set": finder.input_set, "default_inputs": list(RIDGE_INPUTS), "training": finder.training}
    models.save_description(folder, {"kind": "arcs"} | description)


def load_finder(folder: Path) -> ArcFinder:
    description = models.load_description(folder, "arcs")
    if tuple(description["default_inputs"]) != RIDGE_INPUTS:
        raise InputError(f"{folder}: the network's inputs are not those that this version measures")
    networks = {method: read_net(folder / f"{method}.net") for method in METHODS}
    return ArcFinder(networks, description["input_set"], description["training"])
