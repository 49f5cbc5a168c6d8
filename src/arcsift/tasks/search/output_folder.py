"""Writing a search's output folder, without losing any file of the user's."""

import hashlib
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from astropy.table import Table

from arcsift.errors import InputError
from arcsift.files import atomic
from arcsift.inputs.grades import Grade, grades_in, with_image_ids
from arcsift.report.lens_panels import stored_lens_models
from arcsift.report.pages import gallery
from arcsift.report.regions import ds9_regions
from arcsift.settings import SearchSettings
from arcsift.tables import table_bytes
from arcsift.tasks.search.progress import sole_writer
from arcsift.tasks.search.results import Results

PROVENANCE = "provenance.yaml"
FINDINGS = ".findings.json.gz"
TABLES = ("candidates", "arcs", "images", "targets", "known_scores")


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _written_last(out: Path) -> dict[str, str]:
    """The checksums of the files that arcsift last wrote there, by name."""
    try:
        written = dict(yaml.safe_load(content := (out / PROVENANCE).read_bytes())["outputs"])
    except OSError, yaml.YAMLError, KeyError, TypeError, ValueError:
        return {}
    return {name: value for name, value in written.items() if Path(str(name)).name == name} | {
        PROVENANCE: _checksum(content)
    }


def _replace_files(out: Path, contents: dict[str, bytes], record: dict[str, Any], *, keep_others: bool) -> None:
    """Nothing is replaced until every file is complete. A file in the way that is not as arcsift last wrote it is the
    user's, or they have edited it, so it is renamed."""
    written = _written_last(out)
    others = {name: value for name, value in written.items() if name not in (*contents, PROVENANCE)}
    checksums = (others if keep_others else {}) | {name: _checksum(content) for name, content in contents.items()}
    described = yaml.safe_dump(record | {"outputs": checksums}, sort_keys=False).encode()
    with ExitStack() as stack:
        for name, content in ({PROVENANCE: described} | contents).items():
            stack.enter_context(atomic(out / name)).write_bytes(content)
        for name, content in ({PROVENANCE: described} | contents).items():
            path = out / name
            if path.exists() and _checksum(path.read_bytes()) not in (written.get(name), _checksum(content)):
                free = (kept for n in count(1) if not (kept := path.with_stem(f"{path.stem}.kept{n}")).exists())
                path.rename(next(free))
    # An earlier search's table that this one does not make would pass for one of its own.
    given = {Path(record["settings"][key]).resolve() for key in ("at", "known") if record["settings"][key]}
    for name, checksum in {} if keep_others else others.items():
        path = out / name
        if path.is_file() and path.resolve() not in given and _checksum(path.read_bytes()) == checksum:
            path.unlink()


def check_output_folder(out: Path, settings: SearchSettings) -> None:
    """Fail before the search, not after it."""
    made = [*TABLES[:3], *["targets"] * bool(settings.at or settings.stamps), *["known_scores"] * bool(settings.known)]
    names = [f"{table}.{kind}" for table in made for kind in ("ecsv", settings.format)]
    replaced = {(out / name).resolve() for name in (*names, PROVENANCE, "candidates.reg", "report.html")}
    for path in filter(None, (settings.mask, settings.known, settings.at)):
        if path.resolve() in replaced:
            raise InputError(f"{path}: this input would be replaced by the results; copy it elsewhere or change --out")
    try:
        with atomic(out / ".writable") as probe:
            probe.touch()
        (out / ".writable").unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot write there: {error.strerror}") from None
    grades_in(out)


def _grades(results: Results, out: Path) -> list[Grade]:
    found = results.found
    return with_image_ids(grades_in(out), found.candidates + found.arcs, Path(results.directory))


def _files(results: Results, tables: dict[str, Table], grades: list[Grade], out: Path) -> dict[str, bytes]:
    found, kinds = results.found, dict.fromkeys(("ecsv", results.provenance["settings"]["format"]))
    page = gallery(
        found.images,
        found.candidates,
        found.arcs,
        grades=[grade._asdict() for grade in grades],
        search_id=results.search_id,
        lens_models=stored_lens_models(out),
    )
    files = {f"{name}.{kind}": table_bytes(table, kind) for name, table in tables.items() for kind in kinds}
    return files | {"report.html": page.encode(errors="backslashreplace")}


def _record(results: Results) -> dict[str, Any]:
    return results.provenance | {"directory": results.directory}


def write_results(results: Results, out: Path) -> dict[str, Table]:
    grades = _grades(results, out)
    tables, regions = results.tables(grades), ds9_regions(results.found.candidates, results.found.arcs)
    contents = _files(results, tables, grades, out) | {"candidates.reg": regions.encode(), FINDINGS: results.to_bytes()}
    _replace_files(out, contents, _record(results), keep_others=False)
    return tables


def stored_results(out: Path) -> Results:
    if not (out / FINDINGS).is_file():
        raise InputError(f"{out}: this is not the folder of a search by arcsift 0.7 or later; search again into it")
    return Results.from_bytes((out / FINDINGS).read_bytes())


def refresh_report(out: Path) -> dict[str, Table]:
    """Write the report and the tables of candidates and arcs again, with the folder's grades and lens models."""
    results = stored_results(out)
    with sole_writer(out):
        grades = _grades(results, out)
        tables = results.listed(grades)
        _replace_files(out, _files(results, tables, grades, out), _record(results), keep_others=True)
    return tables
