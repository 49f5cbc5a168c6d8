"""A search in shards: one plan, a job for each shard, and a merge."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from arcsift import __version__
from arcsift.files import digest, file_stamp, write_text
from arcsift.inputs.image import Exposure
from arcsift.inputs.index import Refusal, assemble
from arcsift.inputs.products import load_products
from arcsift.settings import Settings
from arcsift.tasks.search import search_in_parallel
from arcsift.tasks.search.found import Found
from arcsift.tasks.search.index import check_inputs, describe_all, input_files, refused_rows
from arcsift.tasks.search.output_folder import check_output_folder, write_results
from arcsift.tasks.search.pieces import Piece, batches, divided, keyed
from arcsift.tasks.search.results import Results, closing_lines


@dataclass
class Manifest:
    """What the last plan knew. It is a cache: without it, headers are read and images searched again."""

    reading: str
    """Names all that decides how a header is read: the version, the products and some settings."""
    stamps: dict[Path, tuple[int, int]] = field(default_factory=dict)
    exposures: dict[Path, list[Exposure]] = field(default_factory=dict)
    shards: dict[str, list[str]] = field(default_factory=dict)
    """The keys of each shard's pieces."""


_MANIFEST, _PIECES = TypeAdapter(Manifest), TypeAdapter(list[Piece])


def _previous(path: Path, reading: str) -> Manifest:
    try:
        manifest = _MANIFEST.validate_json(path.read_bytes())
    except OSError, ValidationError:
        return Manifest(reading)
    return manifest if manifest.reading == reading else Manifest(reading)


def plan(settings: Settings, work: Path, out: Path, cores: int, shards_at_once: int) -> None:
    """Write a file for each shard into `work/shards`, and their names into `out`.

    A shard is named by its content, and kept while its files are unchanged, so that new images make only new shards.
    """
    assert settings.images
    search = settings.search
    check_inputs(search)
    check_output_folder(work.parent, search)
    products = [product.model_dump_json() for product in load_products(search.products)]
    new = Manifest(digest((__version__, search.stamps, search.cube_bands, products)))
    old, files = _previous(work / "manifest.json", new.reading), input_files([settings.images], search, settings.out)
    new.stamps = {path: file_stamp(path) for path in files}
    new.exposures = {
        path: old.exposures[path] for path in files if path in old.exposures and old.stamps[path] == new.stamps[path]
    }
    described = describe_all([path for path in files if path not in new.exposures], search, cores) | new.exposures
    new.exposures = {path: entry for path, entry in described.items() if not isinstance(entry, Refusal)}
    images, refusals = assemble({path: described[path] for path in files}, search)
    size = search.shard_megapixels
    pieces = keyed(piece for image in images for piece in divided(Piece(image), size))
    new.shards = {name: keys for name, keys in old.shards.items() if pieces.keys() >= set(keys)}
    planned = {key for keys in new.shards.values() for key in keys}
    key_of = {id(piece): key for key, piece in pieces.items()}
    for batch in batches([piece for key, piece in pieces.items() if key not in planned], size, shards_at_once):
        keys = [key_of[id(piece)] for piece in batch]
        new.shards[digest(keys)] = keys
    for name, keys in new.shards.items():
        if not (path := work / "shards" / f"{name}.json").exists():
            write_text(path, _PIECES.dump_json([pieces[key] for key in keys]).decode())
    write_text(work / "manifest.json", _MANIFEST.dump_json(new).decode())
    planned_files = {"files": list(map(str, files)), "refused": refused_rows(refusals)}
    write_text(out, json.dumps({"shards": list(new.shards)} | planned_files))


def search_shard(settings: Settings, shard: Path, out: Path, cores: int) -> None:
    """A failure of the machine's fails the job, so that Snakemake tries it again with more memory."""
    found = search_in_parallel(_PIECES.validate_json(shard.read_bytes()), settings.search, cores)
    for row in found.passing_failures:
        raise OSError(f"{row['image']}: {row['message']}")
    write_text(out, json.dumps(vars(found)))


def merge_shards(settings: Settings, plan_file: Path, shards: Sequence[Path], out: Path) -> None:
    planned = json.loads(plan_file.read_text())
    found = Found(planned["refused"])
    for path in shards:
        found.extend(Found(**json.loads(path.read_text())))
    print(closing_lines(write_results(Results.of(found, settings.search, list(map(Path, planned["files"]))), out)))
