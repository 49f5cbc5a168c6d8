"""Candidates and arcs as DS9 regions."""

import re


def _shape(row: dict, radius_px: float, colour: str) -> str:
    # DS9 evaluates some text as Tcl, and ends a region at a semicolon or a new line.
    label = re.sub(r"[^A-Za-z0-9_.+\- ]", "_", f"{row['name']} {row['score']:.2f}")
    if row["ra"] is not None:
        place = f'icrs; circle({row["ra"]:.7f},{row["dec"]:+.7f},{radius_px * row["pixel_scale"]:.2f}")'
    else:
        place = f"image; circle({row['x'] + 1:.2f},{row['ds9_y']:.2f},{radius_px:.2f})"
    return f"{place} # color={colour} text={{{label}}}"


def ds9_regions(candidates: list[dict], arcs: list[dict]) -> str:
    """Green circles around candidates and cyan ones around arcs: on the sky, or in pixels where there is no WCS."""
    shapes = [_shape(row, 1.5 * row["half_size"], "green") for row in candidates]
    shapes += [_shape(row, 0.6 * row["length"], "cyan") for row in arcs]
    return "\n".join(["# Region file format: DS9 version 4.1", *shapes, ""])
