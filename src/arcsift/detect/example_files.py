"""Files of training examples. They are mapped into memory, so that more can be used than would fit there."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from arcsift.detect.centres import Centre
from arcsift.detect.examples import Example
from arcsift.detect.streak_examples import StreakExample
from arcsift.detect.streaks import Streak
from arcsift.files import atomic

AnyExample = Example | Centre | StreakExample
Kind = TypeVar("Kind", bound=AnyExample)


def only(kind: type[Kind], drawn: Iterable[AnyExample]) -> list[Kind]:
    return [each for each in drawn if isinstance(each, kind)]


def save_examples(drawn: Sequence[AnyExample], path: Path) -> None:
    examples, centres, streaks = only(Example, drawn), only(Centre, drawn), only(StreakExample, drawn)
    arrays: dict[str, np.ndarray] = {
        "planes": np.array([plane for example in examples for plane in example.view], np.float16),
        "boxes": np.array([box for example in examples for box in example.boxes], np.float32).reshape(-1, 4),
        "masks": np.array([mask for example in examples for mask in example.masks], np.uint8),
        "starts": np.cumsum([(0, 0)] + [(len(example.view), len(example.boxes)) for example in examples], axis=0),
        "is_realistic": np.array([example.is_realistic for example in examples], bool),
        "centres": np.array([centre.light for centre in centres], np.float16),
        "is_lens": np.array([centre.is_lens for centre in centres], bool),
        "streaks": np.array([each.streak.planes for each in streaks], np.float16),
        "distances": np.array([each.streak.distance for each in streaks], np.float32),
        "is_arc": np.array([each.is_arc for each in streaks], bool),
    }
    with atomic(path) as partial:
        save_file(arrays, partial)


def _mapped(path: Path, *names: str) -> list[np.ndarray]:
    # safetensors copies the arrays that it gives to NumPy, but not those that it gives to torch.
    with safe_open(path, "pt") as saved:
        return [saved.get_tensor(name).numpy() for name in names]


def load_examples(paths: Iterable[Path]) -> list[Example]:
    examples: list[Example] = []
    for path in paths:
        planes, boxes, masks, starts, kinds = _mapped(path, "planes", "boxes", "masks", "starts", "is_realistic")
        examples += [
            Example(planes[a:b], boxes[c:d], masks[c:d], is_realistic)
            for ((a, c), (b, d)), is_realistic in zip(pairwise(starts.tolist()), kinds.tolist())
        ]
    return examples


def load_centres(paths: Iterable[Path]) -> list[Centre]:
    return [
        Centre(light, bool(is_lens)) for path in paths for light, is_lens in zip(*_mapped(path, "centres", "is_lens"))
    ]


def load_streaks(paths: Iterable[Path]) -> list[StreakExample]:
    return [
        StreakExample(Streak(planes, float(distance)), bool(is_arc))
        for path in paths
        for planes, distance, is_arc in zip(*_mapped(path, "streaks", "distances", "is_arc"))
    ]
