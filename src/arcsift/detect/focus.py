"""Training that spends its steps on the examples that a network still gets wrong."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional

from arcsift.training import Curve, Losses, Run, device, fit

LENS_SHARE = 0.4
# The odds of drawing an example are its recent error, within these limits. Some lenses can never be learnt.
ODDS = {False: (0.03, 0.5), True: (0.08, 0.55)}
MEMORY = 0.6
# What an untrained network is taken to have on every example.
FIRST_ERROR = 0.3

LogitsOf = Callable[[np.random.Generator, np.ndarray], torch.Tensor]


class _Learner(torch.nn.Module):
    """A network with its recent error on each example, so that a checkpoint holds both."""

    errors: torch.Tensor

    def __init__(self, network: torch.nn.Module, errors: np.ndarray) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("errors", torch.tensor(errors, dtype=torch.float32))


def fit_with_focus(
    network: torch.nn.Module,
    logits_of: LogitsOf,
    is_lens: np.ndarray,
    errors: np.ndarray,
    run: Run,
    *,
    batch_size: int,
    prior: float | None = None,
) -> Curve:
    """Train in place. `logits_of` scores the examples of some indices, whose first `errors` are given.

    With a `prior`, the loss is weighted so that logits are those of an even draw with this share of lenses.
    """
    learner, kinds = _Learner(network, errors), {kind: np.flatnonzero(is_lens == kind) for kind in ODDS}
    lenses = round(LENS_SHARE * batch_size)

    def losses_of(rng: np.random.Generator) -> Losses:
        rows, weights, recent = [], [], learner.errors.numpy()
        for (kind, own), count in zip(kinds.items(), (batch_size - lenses, lenses)):
            least, most = ODDS[kind]
            odds = np.minimum(least + recent[own], most)
            edges = np.cumsum(odds, dtype=float)
            drawn = np.searchsorted(edges, edges[-1] * rng.random(count))
            rows.append(own[drawn])
            even = odds.mean() / odds[drawn] * batch_size / count
            weights.append(np.ones(count) if prior is None else even * (prior if kind else 1 - prior))
        chosen = np.concatenate(rows)
        logits = logits_of(rng, chosen)
        truth, weight = (torch.tensor(each, device=device()).float() for each in (is_lens[chosen], np.hstack(weights)))
        recent[chosen] += (1 - MEMORY) * ((logits.detach().sigmoid() - truth).abs().cpu().numpy() - recent[chosen])
        return {"lens": functional.binary_cross_entropy_with_logits(logits, truth, weight)}

    return fit(learner, losses_of, run)
