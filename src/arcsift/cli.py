"""The `arcsift` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from arcsift import __version__
from arcsift.errors import InputError, cause_of
from arcsift.settings import MockSettings, SearchSettings, Section, check

SEARCH_OPTIONS = {
    "finder": "{both,detector,mediatrix}",
    "pixel_scale": "ARCSEC",
    "instrument": "NAME|FILE",
    "model": "DIR",
    "min_score": "S",
    "bands": "LIST",
    "mask": "FILE",
    "known": "TABLE",
    "at": "TABLE",
    "method": "{default,paper}",
}
SIMULATE_OPTIONS = {
    "recipe": "{paper,realistic}",
    "instrument": "NAME|FILE",
    "bands": "LIST",
    "size_px": "N",
    "catalogue": "TABLE",
    "source_stamps": "FILE",
}


def _at_least(least: int) -> type:
    def whole_number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return whole_number  # type: ignore[return-value]


def _add_settings(parser: argparse.ArgumentParser, section: type[Section], options: dict[str, str]) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="The folder to write to.")
    for name, metavar in options.items():
        field = section.model_fields[name]
        default = f" Default: {field.default}." if field.default else ""
        parser.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=f"{field.description}{default}")
    parser.add_argument("--cores", type=_at_least(1), metavar="N", help="Processes to use. Default: all cores.")


def _given(arguments: argparse.Namespace, names: Sequence[str]) -> dict[str, str]:
    return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}


def _cores(arguments: argparse.Namespace) -> int:
    from joblib import cpu_count

    return arguments.cores or cpu_count()


def _search(arguments: argparse.Namespace) -> int:
    settings = check(SearchSettings, _given(arguments, list(SEARCH_OPTIONS)), "options")
    from arcsift.tasks.search import search

    tables = search(arguments.paths, arguments.out, settings, cores=_cores(arguments))
    images = tables["images"]
    failed = images[images["status"] == "failed"]
    for row in failed:
        print(f"arcsift: {row['image']}: {row['message']}", file=sys.stderr)
    print(f"Images searched: {(images['status'] == 'ok').sum()}, failed: {len(failed)}.", end=" ")
    print(f"Candidates: {len(tables['candidates'])}, arcs: {len(tables['arcs'])}. See {arguments.out / 'report.html'}")
    return int(len(failed) > 0)


def _simulate(arguments: argparse.Namespace) -> int:
    settings = check(MockSettings, _given(arguments, [*SIMULATE_OPTIONS, "whole_chip"]), "options")
    from arcsift.tasks.simulate import simulate

    options = {"seed": arguments.seed, "clear": arguments.clear, "cores": _cores(arguments)}
    truth = simulate(settings, range(arguments.tiles), arguments.out, **options)
    print(f"Tiles: {arguments.tiles}, lenses: {len(truth)}. See {arguments.out / 'truth.ecsv'}")
    return 0


def _workflow(arguments: Sequence[str]) -> int:
    """Run Snakemake on the workflow inside the wheel or, in a checkout, at its root."""
    package = Path(__file__).parent
    root = package / "workflow" if (package / "workflow").is_dir() else package.parent.parent
    # The docs name config/paper.yaml and profiles/slurm, which an installed user has only inside the package.
    words = [
        str(root / word)
        if word.startswith(("config/", "profiles/")) and not Path(word).exists() and (root / word).exists()
        else word
        for word in arguments
    ]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", "--snakefile", str(root / "Snakefile"), *words])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="arcsift", description="Find strong gravitational lenses in survey images.")
    parser.add_argument("--version", action="version", version=f"arcsift {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    search = commands.add_parser("search", help="search images for lenses and arcs")
    search.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="FITS, PNG, JPEG or TIFF files, or folders."
    )
    _add_settings(search, SearchSettings, SEARCH_OPTIONS)
    search.set_defaults(run=_search)
    simulate = commands.add_parser("simulate", help="make mock tiles with their truth")
    simulate.add_argument("--tiles", type=_at_least(1), required=True, metavar="N", help="How many tiles.")
    _add_settings(simulate, MockSettings, SIMULATE_OPTIONS)
    simulate.add_argument("--seed", type=_at_least(0), default=1, help="Default: 1.")
    simulate.add_argument("--whole-chip", action="store_true", help=MockSettings.model_fields["whole_chip"].description)
    simulate.add_argument("--clear", action="store_true", help="Also write each scene without noise, into DIR/clear.")
    simulate.set_defaults(run=_simulate)
    commands.add_parser("workflow", help="run the Snakemake workflow; all arguments go to Snakemake")
    return parser


def main(words: Sequence[str] | None = None) -> int:
    """Exit status: 0 if all went well, 1 if an image or the disk failed, 2 for wrong usage."""
    words = sys.argv[1:] if words is None else words
    if words and words[0] == "workflow":
        return _workflow(words[1:])
    arguments = _parser().parse_args(words)
    try:
        return arguments.run(arguments)
    except (InputError, OSError) as error:
        print(f"arcsift: {cause_of(error)}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
