"""The optional engine: training the network with the FANN library itself."""

import tempfile
from pathlib import Path

import numpy as np

from arcsift.arcs.ann import Network, read_net, standardisation, write_net
from arcsift.errors import InputError


def train_with_fann(
    rng: np.random.Generator, inputs: np.ndarray, is_arc: np.ndarray, neurons: int, *, epochs: int = 150
) -> Network:
    try:
        from fann2 import libfann
    except ImportError:
        raise InputError("arcs.engine is 'fann', but fann2 is not installed; see docs/methods.md") from None
    mean, spread = standardisation(inputs)
    data = libfann.training_data()
    data.set_train_data(((inputs - mean) / spread).tolist(), np.where(is_arc, 1.0, -1.0)[:, None].tolist())
    engine = libfann.neural_net()
    with tempfile.TemporaryDirectory() as folder:
        # FANN seeds itself from the clock, so it starts from a file of seeded weights.
        path = Path(folder) / "network.net"
        write_net(
            Network(rng.normal(0, 0.3, (inputs.shape[1] + 1, neurons)), rng.normal(0, 0.3, (neurons + 1, 1))), path
        )
        engine.create_from_file(str(path))
        engine.train_on_data(data, epochs, 0, 0.0)
        engine.save(str(path))
        return read_net(path).for_raw_inputs(mean, spread)
