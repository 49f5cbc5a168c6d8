"""Files of training examples. They are mapped into memory, so that more can be used than would fit there."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from arcsift.detect.examples import Example
from arcsift.files import atomic


def save_examples(examples: Sequence[Example], path: Path) -> None:
    arrays: dict[str, np.ndarray] = {
        "planes": np.array([plane for example in examples for plane in example.view], np.float16),
        "boxes": np.array([box for example in examples for box in example.boxes], np.float32).reshape(-1, 4),
        "masks": np.array([mask for example in examples for mask in example.masks], np.uint8),
        "starts": np.cumsum([(0, 0)] + [(len(example.view), len(example.boxes)) for example in examples], axis=0),
    }
    with atomic(path) as partial:
        save_file(arrays, partial)


def load_examples(paths: Iterable[Path]) -> list[Example]:
    examples: list[Example] = []
    for path in paths:
        # safetensors copies the arrays that it gives to NumPy, but not those that it gives to torch.
        with safe_open(path, "pt") as saved:
            planes, boxes, masks, starts = (
                saved.get_tensor(name).numpy() for name in ("planes", "boxes", "masks", "starts")
            )
        examples += [Example(planes[a:b], boxes[c:d], masks[c:d]) for (a, c), (b, d) in pairwise(starts.tolist())]
    return examples
