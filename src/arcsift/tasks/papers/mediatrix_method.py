"""The Mediatrix paper's Figures 1 and 2: the construction, on a drawn and on a lensed arc."""

from pathlib import Path

import numpy as np
from astropy.table import Table
from matplotlib.patches import Circle

from arcsift.arcs.filamentation import mediatrix
from arcsift.arcs.truth import true_arcs
from arcsift.instruments import load_instrument
from arcsift.mock.clusters import ArcRecipe, single_arc_scene
from arcsift.mock.observation import observe
from arcsift.report import figures
from arcsift.seeds import stream
from arcsift.settings import Settings
from arcsift.tasks.train.arc_samples import PAPER_INSTRUMENT

EXAMPLES_TRIED = 20


def arc_ellipse(radius: float, length: float, width: float, side: int) -> np.ndarray:
    """Furlanetto et al.'s ArcEllipse about the stamp's middle, with a Gaussian profile cut at its outline."""
    rows, columns = np.indices((side, side)) - (side - 1) / 2
    offset = (columns + 1j * rows) * -1j
    outwards = np.hypot(2 * radius * np.angle(offset) / length, 2 * (abs(offset) - radius) / width)
    return np.exp(-2 * outwards**2) * (outwards <= 1)


def _draw(stamp: np.ndarray, stem: Path) -> None:
    filament = mediatrix(stamp)
    points = filament.points @ (1, 1j)
    middles, steps = (points[1:] + points[:-1]) / 2, np.diff(points)
    normals = 1j * steps * np.sign((np.conj(1j * steps) * (filament.centre @ (1, 1j) - middles)).real)
    figure, (ax,) = figures.panels(1, size=(7, 6))
    ax.imshow(stamp, origin="lower", cmap="gray_r", vmax=1.5 * stamp.max())
    ax.plot(points.real, points.imag, "o-", ms=4, lw=1, label="Mediatrix points")
    ax.quiver(
        middles.real, middles.imag, normals.real, normals.imag, angles="xy", scale_units="xy", scale=1, width=0.003
    )
    radius = np.hypot(*(filament.middle - filament.circle_centre))
    ax.add_patch(Circle(tuple(filament.circle_centre), radius, fill=False, lw=0.7, label="Circle through E₁, M¹₁, E₂"))
    ax.plot(*filament.centre, "r+", ms=10, label="r₀, where the normals meet")
    for name, point in (("E₁", filament.points[0]), ("M¹₁", filament.middle), ("E₂", filament.points[-1])):
        ax.annotate(name, tuple(point), (6, 8), textcoords="offset points")
    title = f"L = {filament.length:.1f}, W = {filament.width:.1f}, R = {filament.radius:.1f} px"
    ax.set(xlim=(0, stamp.shape[1] - 1), ylim=(0, len(stamp) - 1), xlabel="x (px)", ylabel="y (px)", title=title)
    ax.legend(fontsize=8)
    figures.save(figure, stem, Table({"x": points.real, "y": points.imag}))


def construction(settings: Settings, out: Path) -> None:
    _draw(arc_ellipse(45, 100, 14, 130)[50:], out / "fig1_construction")
    rng, instrument = stream(settings.seed, "example arc"), load_instrument(PAPER_INSTRUMENT)
    scenes = (single_arc_scene(rng, instrument, ArcRecipe()) for _ in range(EXAMPLES_TRIED))
    lenses = [lens for scene in scenes for lens in observe(rng, scene).lenses]
    longest = max(lenses, key=lambda lens: max(arc.length for arc in true_arcs([lens])))
    _draw(np.pad(longest.significance, 20), out / "fig2_example")
