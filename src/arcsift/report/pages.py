"""HTML pages that open from disk, with everything inside them."""

from typing import Any

from jinja2 import Environment, PackageLoader

from arcsift import __version__

MAX_CARDS = 5000

_templates = Environment(loader=PackageLoader("arcsift.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(version=__version__, **values)


def gallery(images: list[dict], candidates: list[dict], arcs: list[dict], grades: list[dict]) -> str:
    """The page on which a search's results are inspected and graded. Rows come best first."""

    def cards(rows: list[dict], kind: str, size: str) -> list[dict]:
        keys = ("name", "image", "x", "y", "ra", "dec", "score", "pixel_scale", "known")
        return [
            {key: row.get(key) for key in keys} | row["card"] | {"kind": kind, "size": row[size] * row["pixel_scale"]}
            for row in rows[:MAX_CARDS]
        ]

    searched = [image for image in images if image["status"] == "ok"]
    return render(
        "gallery.html",
        data={"items": cards(candidates, "candidate", "radius") + cards(arcs, "arc", "length"), "grades": grades},
        counts={"images": len(searched), "candidates": len(candidates), "arcs": len(arcs)},
        area=sum(image["area_arcmin2"] for image in searched),
        failed=[image for image in images if image["status"] == "failed"],
        most=MAX_CARDS,
    )
