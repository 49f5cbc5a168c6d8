"""Einstein radii from `arcsift.fit`, against published ones and against the truth of mocks.

Usage: lens_models.py real TABLE | lens_models.py INSTRUMENT COUNT [SEED]
TABLE has the columns file and einstein_radius_arcsec.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from astropy.table import Table

import arcsift

SEED = 3141
MOCKS = {
    "csst": {"bands": "g,r,i", "size_px": 400, "einstein_radii": (0.6, 2.2)},
    "desi_legacy": {"size_px": 200, "einstein_radii": (1.0, 3.0)},
}


def fitted(source: object, published: np.ndarray, count: int) -> tuple[Table, np.ndarray]:
    start = time.process_time()
    models = arcsift.fit(source)
    offsets = models["einstein_radius_arcsec"] - published
    close = np.ma.filled(np.abs(offsets) < 0.05 * published, False).sum()
    print(f"Of {count} lenses, {np.ma.count(offsets)} are measured, and {close} are within 5%")
    print(f"{(time.process_time() - start) / count:.1f} CPU seconds a lens, search included")
    return models, offsets


def real(path: str) -> Table:
    published = Table.read(path)
    files = [Path(path).parent / file for file in published["file"]]
    models = fitted(files, published["einstein_radius_arcsec"], len(files))[0]
    models["true_radius"] = published["einstein_radius_arcsec"]
    return models


def mocks(instrument: str, count: int, seed: int = SEED) -> Table:
    with tempfile.TemporaryDirectory() as out:
        truth = arcsift.simulate(
            stamps=count, lens_share=1, instrument=instrument, seed=seed, out=out, **MOCKS[instrument]
        )[1]
        models, offsets = fitted(Path(out) / "stamps.fits", truth["einstein_radius"], count)
    print(f"The stated error covers the truth for {(np.abs(offsets) < models['einstein_radius_error_arcsec']).sum()}")
    for part in ("lens", "arc"):
        band = next(name for name in (f"{part}_mag_i", f"{part}_mag_r") if name in models.colnames)
        models[f"{part}_offset"] = models[band] - truth[f"{part}_mag"]
        bright = np.ma.compressed(models[f"{part}_offset"][truth["snr"] > 30])
        low, middle, high = np.percentile(bright, [16, 50, 84])
        print(f"{band} less the truth, for {len(bright)} with S/N over 30: {middle:+.2f} ({low:+.2f} to {high:+.2f})")
    models["true_radius"], models["true_snr"] = truth["einstein_radius"], truth["snr"]
    return models


if __name__ == "__main__":
    real(sys.argv[2]) if sys.argv[1] == "real" else mocks(sys.argv[1], *map(int, sys.argv[2:]))
