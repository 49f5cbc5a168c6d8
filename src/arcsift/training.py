"""The training loop that PSF-Net and the detector share: schedule, mixed precision, checkpoints and curves."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from arcsift.errors import InputError
from arcsift.files import atomic
from arcsift.muon import Muon

CHECKPOINT_EVERY_S = 60
CURVE_POINTS = 25

Losses = dict[str, torch.Tensor]
LossesOf = Callable[[np.random.Generator], Losses]
Curve = list[dict[str, float]]


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _bfloat16_is_fast() -> bool:
    """Without hardware for it, bfloat16 is slower than float32."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=_bfloat16_is_fast())


@dataclass(frozen=True)
class Run:
    """`key` names the data and settings; a checkpoint made under another key is not resumed."""

    steps: int
    learning_rate: float
    seed: int
    label: str
    checkpoint: Path | None = None
    key: str = ""


def _rate(step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a straight line to nearly nothing."""
    return min((step + 1) / min(1 + 0.08 * steps, 100), 1.0, (steps - step) / (0.7 * steps))


@torch.no_grad()
def _held_out_loss(network: torch.nn.Module, losses_of: LossesOf) -> float:
    """Of the same batch each time."""
    network.eval()
    loss = sum(float(each.sum()) for each in losses_of(np.random.default_rng(0)).values())
    network.train()
    return loss


def fit(network: torch.nn.Module, losses_of: LossesOf, run: Run, held_out: LossesOf | None = None) -> Curve:
    """Train in place, and return the learning curve. Each step has its own seed, so a resumed run ends the same."""
    network.train()
    optimizer = Muon(network)
    start, curve, sums = 0, [], {}
    if run.checkpoint and run.checkpoint.exists():
        state = torch.load(run.checkpoint, map_location=device(), weights_only=True)
        if state["key"] == run.key:
            network.load_state_dict(state["network"])
            optimizer.load_state_dict(state["optimizer"])
            start, curve, sums = state["step"], state["curve"], state["sums"]
    saved = time.monotonic()
    for step in tqdm(range(start, run.steps), run.label, run.steps, initial=start, mininterval=5):
        rng = np.random.default_rng([run.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        for group in optimizer.param_groups:
            group["lr"] = run.learning_rate * _rate(step, run.steps)
        losses = losses_of(rng)
        total = torch.stack([loss.float().sum() for loss in losses.values()]).sum()
        if not total.isfinite():
            raise InputError(f"{run.label} diverged at step {step}; lower its learning_rate")
        optimizer.zero_grad()
        total.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        with mixed_precision():
            optimizer.step()
        for name, loss in {"loss": total, **losses}.items():
            sums.setdefault(name, []).append(float(loss.detach().sum()))
        if (step + 1) % max(1, run.steps // CURVE_POINTS) == 0:
            curve.append({"step": step + 1} | {name: float(np.mean(values)) for name, values in sums.items()})
            if held_out:
                curve[-1]["validation_loss"] = _held_out_loss(network, held_out)
            sums = {}
        if run.checkpoint and (time.monotonic() - saved > CHECKPOINT_EVERY_S or step + 1 == run.steps):
            state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
            with atomic(run.checkpoint) as partial:
                torch.save(state | {"key": run.key, "step": step + 1, "curve": curve, "sums": sums}, partial)
            saved = time.monotonic()
    network.eval()
    return curve


def weights_of(network: torch.nn.Module) -> dict[str, np.ndarray]:
    """The network's state for a model folder, in half precision."""
    state = network.state_dict()
    return {name: (value.half() if value.is_floating_point() else value).cpu().numpy() for name, value in state.items()}


def restore_weights(network: torch.nn.Module, weights: dict[str, np.ndarray], folder: Path) -> None:
    try:
        network.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    except RuntimeError as error:
        raise InputError(f"{folder}: the weights do not fit the description: {str(error)[:200]}") from None
    network.to(device()).eval()
