"""The arc finder's neural network: one hidden layer, trained with iRPROP−, and kept in FANN's .net format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arcsift.errors import InputError
from arcsift.files import write_text

SIGMOID_SYMMETRIC = 5
STEEPNESS = 0.5
# FANN refuses a file that lacks any of these, in this order. They are its defaults, and matter only to its trainers.
FANN_SETTINGS = """learning_rate=0.700000
connection_rate=1.000000
network_type=0
learning_momentum=0.000000
training_algorithm=2
train_error_function=0
train_stop_function=0
cascade_output_change_fraction=0.010000
quickprop_decay=-0.000100
quickprop_mu=1.750000
rprop_increase_factor=1.200000
rprop_decrease_factor=0.500000
rprop_delta_min=0.000000
rprop_delta_max=50.000000
rprop_delta_zero=0.100000
cascade_output_stagnation_epochs=12
cascade_candidate_change_fraction=0.010000
cascade_candidate_stagnation_epochs=12
cascade_max_out_epochs=150
cascade_min_out_epochs=50
cascade_max_cand_epochs=150
cascade_min_cand_epochs=50
cascade_num_candidate_groups=2
bit_fail_limit=0.35
cascade_candidate_limit=1000.0
cascade_weight_multiplier=0.4
cascade_activation_functions_count=1
cascade_activation_functions=5\x20
cascade_activation_steepnesses_count=1
cascade_activation_steepnesses=0.5\x20"""


def _with_bias(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values, np.ones((*values.shape[:-1], 1), values.dtype)], axis=-1)


@dataclass(frozen=True)
class Network:
    """Weights are (inputs + 1, neurons), with the bias last. Every neuron gives tanh(sum / 2)."""

    hidden: np.ndarray
    output: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """The paper's response R, from −1 (not an arc) to 1."""
        hidden = np.tanh(STEEPNESS * _with_bias(inputs) @ self.hidden)
        return np.tanh(STEEPNESS * _with_bias(hidden) @ self.output)[..., 0]

    def for_raw_inputs(self, mean: np.ndarray, spread: np.ndarray) -> Network:
        """The same function of unstandardised inputs, so that a .net file needs nothing beside it."""
        weights = self.hidden[:-1] / spread[:, None]
        return Network(np.vstack([weights, self.hidden[-1] - mean @ weights]), self.output)

    def with_zero_at(self, response: float) -> Network:
        """The same ranking, with R = 0 where this network gives `response`."""
        output = self.output.copy()
        output[-1] -= np.arctanh(np.clip(response, -1 + 1e-12, 1 - 1e-12)) / STEEPNESS
        return Network(self.hidden, output)


def averaged(networks: Sequence[Network]) -> Network:
    """One wider network whose output neuron sums to the mean of theirs."""
    output = np.vstack([*(each.output[:-1] for each in networks), sum(each.output[-1] for each in networks)])
    return Network(np.hstack([each.hidden for each in networks]), output / len(networks))


def standardisation(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spread = inputs.std(axis=0)
    return inputs.mean(axis=0), np.where(spread > 1e-6, spread, 1.0)


def train_network(
    rng: np.random.Generator,
    inputs: np.ndarray,
    is_arc: np.ndarray,
    neurons: int,
    *,
    epochs: int = 150,
    decay: float = 1e-3,
    start: Network | None = None,
    importance: np.ndarray | None = None,
) -> Network:
    """Minimise the cross-entropy, with a weight decay, by iRPROP− (Igel & Hüsken), which is FANN's default trainer."""
    mean, spread = standardisation(inputs)
    x = _with_bias(((inputs - mean) / spread).astype(np.float32))
    target = np.where(is_arc, 1, -1).astype(np.float32)[:, None]
    weights = [
        rng.normal(0, 1 / np.sqrt(rows), (rows, columns)).astype(np.float32)
        for rows, columns in ((x.shape[1], neurons), (neurons + 1, 1))
    ]
    if start:
        standardised = start.for_raw_inputs(-mean / spread, 1 / spread)
        weights = [standardised.hidden.astype(np.float32), standardised.output.astype(np.float32)]
    steps, previous = [np.full_like(w, 0.002 if start else 0.03) for w in weights], [np.zeros_like(w) for w in weights]
    share = np.float32(1 / len(x)) * (1 if importance is None else importance.astype(np.float32)[:, None])
    for _ in range(epochs):
        hidden = np.tanh(x @ (STEEPNESS * weights[0]))
        error = (np.tanh(STEEPNESS * (hidden @ weights[1][:-1] + weights[1][-1])) - target) * share
        back = (1 - hidden * hidden) * error
        gradients = x.T @ back * (STEEPNESS * weights[1][:-1].T), np.vstack([hidden.T @ error, error.sum(axis=0)])
        for w, gradient, step, last in zip(weights, gradients, steps, previous):
            gradient[:-1] += decay * w[:-1]
            agreement = gradient * last
            step *= np.where(agreement > 0, 1.2, np.where(agreement < 0, 0.5, 1)).astype(np.float32)
            np.clip(step, 1e-6, 0.5, out=step)
            last[:] = np.where(agreement < 0, 0, gradient)
            w -= np.sign(last) * step
    return Network(weights[0].astype(float), weights[1].astype(float)).for_raw_inputs(mean, spread)


def write_net(network: Network, path: Path) -> None:
    inputs, neurons = network.hidden.shape
    fan_in = [0] * inputs + [inputs] * neurons + [0, neurons + 1, 0]
    links = [(n, w) for column in network.hidden.T for n, w in enumerate(column)]
    links += [(inputs + n, w) for n, w in enumerate(network.output[:, 0])]
    lines = [
        "FANN_FLO_2.1",
        "num_layers=3",
        FANN_SETTINGS,
        f"layer_sizes={inputs} {neurons + 1} 2 ",
        "scale_included=0",
        "neurons (num_inputs, activation_function, activation_steepness)="
        + "".join(f"({count}, {SIGMOID_SYMMETRIC}, {STEEPNESS}) " for count in fan_in),
        "connections (connected_to_neuron, weight)=" + "".join(f"({n}, {w:.9e}) " for n, w in links),
    ]
    write_text(path, "\n".join(lines) + "\n")


def read_net(path: Path) -> Network:
    """A fully connected FANN network with one hidden layer, one output and symmetric sigmoids."""
    try:
        header, *lines = path.read_text().splitlines()
        fields = {re.split("[ =]", line)[0]: line.partition("=")[2] for line in lines}
        inputs, neurons, outputs = map(int, fields["layer_sizes"].split())
        units, links = (np.array(re.findall(r"[-+.\de]+", fields[name]), float) for name in ("neurons", "connections"))
        _, activation, steepness = units.reshape(-1, 3)[units[::3] > 0].T
        if (
            header != "FANN_FLO_2.1"
            or outputs != 2
            or fields["scale_included"] != "0"
            or any(activation != SIGMOID_SYMMETRIC)
        ):
            raise ValueError("it must have one output, symmetric sigmoids and no scaling")
        hidden, output = np.split(links[1::2], [inputs * (neurons - 1)])
        scale = steepness / STEEPNESS
        return Network(hidden.reshape(neurons - 1, inputs).T * scale[:-1], output.reshape(neurons, 1) * scale[-1])
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path}: not a three-layer FANN network that arcsift can run ({error})") from None
