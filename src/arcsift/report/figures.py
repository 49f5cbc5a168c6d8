"""Plots. Each is saved as PNG and PDF beside the table that holds its numbers."""

import shutil
from pathlib import Path

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arcsift.files import atomic
from arcsift.tables import write_table

AXIS_LABELS = {
    "snr": "Arc S/N",
    "einstein_radius": "Einstein radius (″)",
    "arc_mag": "Arc magnitude",
    "box_px": "Box side (px)",
}


def panels(count: int, rows: int = 1, size: tuple[float, float] = (4.2, 3.4)) -> tuple[Figure, list[Axes]]:
    figure = Figure((size[0] * count, size[1] * rows), layout="constrained")
    return figure, list(figure.subplots(rows, count, squeeze=False).ravel())


def save(figure: Figure, stem: Path, table: Table | None = None) -> None:
    if table is not None:
        write_table(table, stem.with_suffix(".ecsv"))
    for suffix, metadata in ((".png", {}), (".pdf", {"CreationDate": None})):
        with atomic(stem.with_suffix(suffix)) as partial:
            figure.savefig(partial, dpi=110, metadata=metadata)


def copy(stem: Path, to: Path) -> None:
    """A saved figure and its table, under another name."""
    for suffix in (".ecsv", ".png", ".pdf"):
        with atomic(to.with_suffix(suffix)) as partial:
            shutil.copyfile(stem.with_suffix(suffix), partial)


def table_picture(table: Table, decimals: int = 3) -> Figure:
    cells = [[f"{cell:.{decimals}f}" if isinstance(cell, float) else str(cell) for cell in row] for row in table]
    headings = [name.replace("_", "\n") for name in table.colnames]
    figure, (ax,) = panels(1, size=(10, 0.25 * len(table) + 1))
    ax.set_axis_off()
    drawn = ax.table([headings, *cells], loc="center", cellLoc="center", edges="horizontal")
    for column in range(len(headings)):
        drawn[0, column].set_height(3 * drawn[0, column].get_height())
    for cell in drawn.get_celld().values():
        cell.get_text().set_parse_math(False)
    return figure


def sky_map(fields: Table, candidates: Table) -> Figure:
    """The whole sky, and the part that was searched."""
    figure = Figure((11, 4), layout="constrained")
    whole, part = figure.add_subplot(121, projection="mollweide"), figure.add_subplot(122)
    for table, marker, colour, size in ((fields, "s", "0.75", 50), (candidates, ".", "r", 10)):
        ra, dec = (np.ma.compressed(np.ma.asarray(table[name])) for name in ("ra", "dec"))
        whole.scatter(np.radians(180 - ra), np.radians(dec), size, colour, marker=marker)
        part.scatter(ra, dec, size, colour, marker=marker)
    whole.set_xticks(np.radians([-120, -60, 0, 60, 120]), [f"{ra}°" for ra in (300, 240, 180, 120, 60)])
    whole.grid(True)
    title = f"{len(fields)} images (grey), {fields['area_arcmin2'].sum() / 3600:.3g} deg², {len(candidates)} candidates"
    part.set(xlabel="RA (deg)", ylabel="Dec (deg)", title=title)
    part.invert_xaxis()
    part.locator_params(nbins=5)
    return figure


def precision_recall(table: Table) -> Figure:
    variants = list(dict.fromkeys(table["variant"]))
    figure, axes = panels(len(variants))
    for ax, variant in zip(axes, variants):
        for rows in table[table["variant"] == variant].group_by("iou").groups:
            ax.plot(
                rows["recall"], rows["precision"], label=f"IoU {rows['iou'][0]:.1f}: AP {rows['precision'].mean():.3f}"
            )
        ax.set(title=variant, xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
        ax.legend(fontsize=7, loc="lower left")
    return figure


def recall_bins(table: Table) -> Figure:
    quantities = list(dict.fromkeys(table["quantity"]))
    figure, axes = panels(max(len(quantities), 1))
    for ax, quantity in zip(axes, quantities):
        rows = table[table["quantity"] == quantity]
        middle, errors = (
            (rows["from"] + rows["to"]) / 2,
            np.abs([rows["low"] - rows["share"], rows["high"] - rows["share"]]),
        )
        ax.errorbar(middle, rows["share"], errors, (rows["to"] - rows["from"]) / 2, "o")
        scale = "linear" if quantity == "arc_mag" else "log"
        ax.set(xlabel=AXIS_LABELS[quantity], ylabel="Recall, with 95% interval", ylim=(0, 1.02), xscale=scale)
    return figure


def learning_curves(table: Table) -> Figure:
    networks = list(dict.fromkeys(table["network"]))
    figure, axes = panels(min(len(networks), 3), -(-len(networks) // 3))
    for ax in axes[len(networks) :]:
        ax.set_axis_off()
    for ax, network in zip(axes, networks):
        rows = table[table["network"] == network]
        for column, label in (("loss", "Training"), ("validation_loss", "Validation")):
            if column in rows.columns and np.ma.count(rows[column]):
                ax.plot(rows["step"], rows[column], label=label)
        ax.set(title=network, xlabel="Step", ylabel="Loss", yscale="log")
        ax.legend(fontsize=8)
    return figure


def confusion(table: Table) -> Figure:
    figure, axes = panels(len(table), size=(3.2, 3))
    for ax, row in zip(axes, table):
        ax.imshow(
            [[row["true"], row["missed"]], [row["false"], 0]],
            cmap="Blues",
            vmin=0,
            vmax=2 * max(row["true"], row["missed"], row["false"]) + 1,
        )
        for (y, x), text in np.ndenumerate([[row["true"], row["missed"]], [row["false"], "–"]]):
            ax.text(x, y, text, ha="center", va="center")
        ax.set_xticks([0, 1], ["listed", "not listed"])
        ax.set_yticks([0, 1], ["lens", "other"])
        ax.set_title(f"Score ≥ {row['threshold']:g}")
    return figure


def picture_grid(pictures: dict[str, np.ndarray], columns: int) -> Figure:
    """Pictures with values from 0 to 1, as (row, column) or (row, column, colour), under their titles."""
    figure, axes = panels(columns, max(1, -(-len(pictures) // columns)), size=(12 / columns, 12 / columns + 0.25))
    for ax in axes:
        ax.set_axis_off()
    for ax, (title, picture) in zip(axes, pictures.items()):
        ax.imshow(np.clip(picture, 0, 1), origin="lower", cmap="gray", vmin=0, vmax=1)
        ax.set_title(title, fontsize=9, parse_math=False)
    return figure


def arc_study(table: Table, varied: str, label: str) -> Figure:
    """Completeness and false positives against one choice, as in the Mediatrix paper's Figures 3 to 5."""
    figure, axes = panels(2)
    series = [name for name in ("input_set", "trained_on") if name != varied]
    for ax, quantity in zip(axes, ("completeness", "false_positives")):
        for rows in table.group_by(series).groups:
            name = ", ".join(str(rows[key][0]) for key in series)
            ax.errorbar(
                list(rows[varied]), rows[quantity], rows[f"{quantity}_sd"], fmt="o-", ms=3, capsize=2, label=name
            )
        ax.set(xlabel=label, ylabel=quantity.replace("_", " ").capitalize())
    axes[0].legend(fontsize=8)
    return figure
