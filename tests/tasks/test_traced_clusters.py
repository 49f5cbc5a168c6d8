"""Training samples from clusters whose arcs have been traced."""

import numpy as np
import pytest
from astropy.io import fits
from toys import noise

from arcsift.arcs.objects import RIDGE_INPUTS
from arcsift.errors import InputError
from arcsift.settings import SearchSettings
from arcsift.tasks.train.traced_clusters import traced_clusters
from arcsift.tasks.train.traced_samples import traced_sample

ROWS, COLUMNS = np.mgrid[:300, :300]


def sample_with(folder, *traces):
    """Of an image with a ridge 160 px long on row 80, and another on row 220: its long arcs and long non-arcs."""
    light = sum(30 * np.exp(-((ROWS - row) ** 2) / 8) * (abs(COLUMNS - 150) < 80) for row in (80, 220))
    fits.writeto(folder / "cluster.fits", (light + noise(300, 300)).astype(np.float32), overwrite=True)
    rows = "".join(f"cluster.fits,0.1,{trace}\n" for trace in traces)
    (folder / "arcs.csv").write_text(f"file,pixel_scale,kind,ridge\n{rows}")
    (cluster,) = traced_clusters(folder / "arcs.csv", SearchSettings())
    inputs, is_arc = traced_sample(np.random.default_rng(0), cluster)
    is_long = sum(inputs[:, RIDGE_INPUTS.index(f"log_{name}")] for name in ("length", "pixel_arcsec")) > np.log(10)
    return int(is_arc[is_long].sum()), int((~is_arc[is_long]).sum())


def test_a_traced_ridge_is_an_arc_an_untraced_one_is_not_and_a_doubtful_one_is_neither(tmp_path):
    arcs, others = sample_with(tmp_path, "arc,70 80 230 80")
    assert min(arcs, others) >= 6
    assert sample_with(tmp_path, "arc,70 80 230 80", "doubtful,70 220 230 220") == (arcs, 0)


def test_a_ridge_that_is_not_pairs_names_its_table(tmp_path):
    with pytest.raises(InputError, match="arcs.csv.*not a list of x y pairs"):
        sample_with(tmp_path, "arc,70 80 230")
