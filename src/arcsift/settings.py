"""Every setting, with its default, unit and limits. The config check and docs/settings.md derive from these."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from arcsift.errors import InputError

PAPER_BOX_PX = 50
RELATION = (
    "Paper recipe: the L–σ relation with an L* that brightens with redshift, or as the paper prints it, which makes "
    "distant lenses several times larger."
)


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _names(value: Any) -> Any:
    return tuple(value.replace(",", " ").replace(";", " ").split()) if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Radius = Annotated[float, Field(ge=0.1, le=30)]


class Section(BaseModel):
    """A group of settings. Keys may have any letter case; an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return {} if values is None else values
        cleaned = {_lower(str(key)): value for key, value in values.items()}
        for key in sorted(cleaned.keys() - cls.model_fields.keys()):
            close = get_close_matches(key, cls.model_fields, n=1)
            raise ValueError(f"unknown key '{key}'" + (f"; did you mean '{close[0]}'?" if close else ""))
        # Snakemake merges config files before this check, so a key in another case may arrive beside its twin.
        if len(cleaned) < len(values):
            raise ValueError(f"a key is given twice in different letter case, among {', '.join(map(str, values))}")
        return cleaned


class MockSettings(Section):
    """What the mock sky holds and what observes it."""

    recipe: Annotated[Literal["paper", "realistic"], AnyCase] = Field("realistic", description="The kind of sky.")
    instrument: str = Field("csst", description="A packaged instrument's name, or an instrument file.")
    bands: Names = Field((), description="The instrument's bands to draw; empty for all.")
    size_px: int = Field(1000, ge=32, le=10000, description="Side of a tile.")
    whole_chip: bool = Field(False, description="Draw the instrument's whole chip in place of a tile.")
    galaxies_per_arcmin2: float = Field(55.6, ge=1, le=500, description="Mean density of galaxies.")
    lenses_per_arcmin2: float = Field(1.4, ge=0, le=50, description="Mean density of lenses.")
    min_einstein_radius_arcsec: float = Field(
        0.2, ge=0.05, le=5, description="Smallest Einstein radius; in the paper recipe, for a source at z = 10."
    )
    source_mag: float = Field(24.6, ge=18, le=30, description="Realistic recipe: mean i magnitude of unlensed sources.")
    min_magnification: float = Field(20, ge=2, le=100, description="Paper recipe: least magnification of a source.")
    luminosity_relation: Annotated[Literal["corrected", "printed"], AnyCase] = Field("corrected", description=RELATION)
    catalogue: Path | None = Field(None, description="A CosmoDC2 table to draw galaxies from; empty generates them.")
    source_stamps: Path | None = Field(None, description="Realistic recipe: a FITS file of galaxy stamps to lens.")


class WorkflowMockSettings(MockSettings):
    """What the mock sky holds and what observes it."""

    recipe: Annotated[Literal["paper", "realistic"], AnyCase] = Field(
        "paper", description="The kind of sky. The workflow rebuilds the CSST paper; `arcsift simulate` uses realistic."
    )
    luminosity_relation: Annotated[Literal["corrected", "printed"], AnyCase] = Field("printed", description=RELATION)


class StampSettings(Section):
    """A stack of centred stamps, from `arcsift simulate --stamps`."""

    stamps: int = Field(ge=1, le=10_000_000, description="How many stamps.")
    lens_share: float = Field(0.5, ge=0, le=1, description="The share of the stamps that are lenses.")
    einstein_radii: Annotated[tuple[Radius, Radius], BeforeValidator(_names)] = Field(
        (0.6, 2.5), description="The least and greatest Einstein radius in arcsec; they are even in the logarithm."
    )
    psf: Path | None = Field(None, description="A FITS image of the PSF, or one per band, at the stamps' pixel scale.")
    hosts: Path | None = Field(None, description="Stamps of your own galaxies, to put arcs around.")
    pixel_scale: float | None = Field(None, gt=0, description="Arcsec per pixel, for hosts without a WCS.")

    @model_validator(mode="after")
    def _radii_are_in_order(self) -> Self:
        if self.einstein_radii[0] > self.einstein_radii[1]:
            raise ValueError("einstein_radii must give the least radius first")
        return self


class SampleSettings(Section):
    """How many mock tiles the workflow stores."""

    validation_tiles: int = Field(24, ge=1, description="Tiles on which thresholds and restoration are chosen.")
    test_tiles: int = Field(50, ge=1, description="Tiles on which results are measured.")
    blank_tiles: int = Field(8, ge=1, description="Lens-free tiles, streamed, on which false candidates are counted.")
    tiles_per_job: int = Field(60, ge=1, description="Tiles that one job draws or searches.")
    precision: float = Field(0.98, gt=0, le=1, description="The validation precision at which the threshold is set.")
    false_share: float = Field(
        0.03,
        gt=0,
        lt=1,
        description="With `labelled`, the threshold is instead set where this share of its held-out lens-free images "
        "have a candidate.",
    )
    min_arc_snr: float = Field(16, ge=0, description="Lenses under this arc S/N count neither way in headline figures.")


class RestoreSettings(Section):
    """PSF-Net."""

    compare: bool = Field(True, description="Also train a detector on restored images, and keep it if it is better.")
    psf: Annotated[Literal["instrument", "moffat"], AnyCase] = Field(
        "instrument", description="Blur to train on: the instrument's PSF, or Moffat profiles of FWHM 2 to 8 px."
    )
    channels: int = Field(24, ge=4, le=256, description="Width of the networks' first level.")
    scenes: int = Field(150, ge=1, description="Training scenes of 256 px.")
    steps: int = Field(500, ge=1, description="Training steps.")
    batch_size: int = Field(12, ge=1, description="Crops per step.")
    learning_rate: float = Field(3e-3, gt=0, le=1, description="Peak learning rate.")
    test_tiles: int = Field(2, ge=1, description="Tiles on which restoration is measured.")


class DetectorSettings(Section):
    """The Swin Mask R-CNN."""

    architecture: Annotated[Literal["compact", "paper"], AnyCase] = Field(
        "compact", description="Two Swin stages on windows around galaxies, or the full Swin-T on whole tiles."
    )
    stretch: Annotated[Literal["noise", "paper", "linear"], AnyCase] = Field(
        "noise", description="asinh in units of the sky noise, the paper's asinh formula, or none."
    )
    boxes: Annotated[Literal["extent", "paper"], AnyCase] = Field(
        "extent", description="Boxes that hold each lens's arcs, or the paper's fixed 50 px."
    )
    filter_channels: int = Field(
        24, ge=4, le=128, description="Compact detector: width of the filter network's first layer."
    )
    pretrained: str = Field(
        "timm/swin_tiny_patch4_window7_224.ms_in1k",
        description="Swin-T weights: a Hugging Face name, or a folder with timm's model.safetensors.",
    )
    scenes: int = Field(300, ge=1, description="Training scenes. They are drawn in memory and not stored.")
    scenes_per_job: int = Field(150, ge=1, description="Training scenes that one job draws.")
    scene_px: int = Field(400, ge=64, le=1000, description="Side of a training scene.")
    crop_px: int | None = Field(
        None,
        ge=32,
        le=200,
        description="Paper's architecture: train on crops of this side around lenses and galaxies; empty uses whole "
        "scenes.",
    )
    lenses_per_arcmin2: float = Field(
        50, gt=0, le=50, description="Density of lenses in training scenes. The realistic recipe's get a fifth of it."
    )
    surveys: Annotated[Literal["instrument", "many"], AnyCase] = Field(
        "instrument", description="Train on `mock.instrument` alone, or mostly on stamps of randomly varied surveys."
    )
    steps: int = Field(180, ge=1, description="Training steps of the Mask R-CNN.")
    filter_steps: int = Field(1200, ge=2, description="Compact detector: training steps of the filter network.")
    batch_size: int = Field(32, ge=1, description="Windows, crops or tiles per step; twice as many for the filter.")
    learning_rate: float = Field(
        1.5e-3, gt=0, le=1, description="Peak learning rate; the filter network's is twice it."
    )
    real_variants: int = Field(8, ge=1, description="Copies of each `labelled` image, all but one of them degraded.")

    @model_validator(mode="after")
    def _band_count_is_fixed(self) -> Self:
        if self.architecture == "paper" and self.surveys == "many":
            raise ValueError("architecture 'paper' has one input per band, so it needs surveys: instrument")
        return self

    @model_validator(mode="after")
    def _crops_fit(self) -> Self:
        if self.crop_px and (self.architecture != "paper" or self.crop_px > self.scene_px):
            raise ValueError("crop_px needs architecture: paper, and must not exceed scene_px")
        return self


class ArcSettings(Section):
    """The ANN Mediatrix Arcfinder."""

    input_set: Annotated[Literal["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"], AnyCase] = Field(
        "a", description="Paper method: the inputs, as in the paper's Table 1."
    )
    hidden_neurons: int = Field(4, ge=2, le=15, description="Paper method: neurons in the hidden layer.")
    train_on: Annotated[Literal["pure", "noisy"], AnyCase] = Field("pure", description="Paper method: training arcs.")
    splits: int = Field(40, ge=1, description="Random 80/20 splits behind each validation figure.")
    single_arcs: int = Field(175, ge=10, description="Isolated cluster arcs, each drawn pure and with noise.")
    non_arcs: int = Field(437, ge=10, description="Least number of preselected non-arcs.")
    non_arc_images: Path | None = Field(None, description="Lens-free images to take non-arcs from; empty uses mocks.")
    scenes: int = Field(40, ge=2, description="Default method: crowded cluster scenes to train on.")
    test_scenes: int = Field(8, ge=1, description="Crowded cluster scenes on which both methods are measured.")
    traced_arcs: Path | None = Field(None, description="Default method: a table like `cluster_labels`, to train on.")
    cluster_labels: Path | None = Field(
        None,
        description="`figures`: a table of real arcs (`file, ridge`, and `pixel_scale`); empty uses mock clusters.",
    )
    engine: Annotated[Literal["numpy", "fann"], AnyCase] = Field(
        "numpy", description="What trains the networks. `fann` needs the fann2 extra."
    )


class SearchSettings(Section):
    """A search. Most are also options of `arcsift search`."""

    finder: Annotated[Literal["both", "detector", "mediatrix"], AnyCase] = Field(
        "both", description="Finders to run. With `stamps`, the default is detector."
    )
    method: Annotated[Literal["default", "paper"], AnyCase] = Field("default", description="The arc finder's method.")
    model: Path | None = Field(None, description="A model folder; empty uses the packaged models.")
    min_score: float = Field(0.5, ge=0, le=1, description="Rows under this score are left out.")
    pixel_scale: float | None = Field(None, gt=0, description="Arcsec per pixel, for files without a WCS.")
    instrument: str | None = Field(None, description="An instrument name or file, for its pixel scale and bands.")
    bands: Names = Field((), description="Bands to use; empty for all.")
    mask: Path | None = Field(None, description="A mask image (non-zero is masked) or DS9 regions to leave out.")
    known: Path | None = Field(None, description="A table of known lenses to match candidates to.")
    at: Path | None = Field(None, description="A table of positions. Each gets a score, and nothing else is searched.")
    at_radius_arcsec: float = Field(
        5, gt=0, le=600, description="A lens this near a position of `at`, or a stamp's centre, counts as its own."
    )
    stamps: bool = Field(False, description="Each file, or each plane of a stack, is one object at its centre.")
    cube_bands: bool = Field(False, description="The planes of a cube are bands, whatever they show.")
    products: Path | None = Field(None, description="Your own descriptions of survey products: a YAML file or folder.")
    format: Annotated[Literal["ecsv", "fits", "csv", "parquet"], AnyCase] = Field(
        "ecsv", description="Write the tables in this format, as well as in ECSV."
    )
    tile_px: int = Field(1000, ge=128, le=4000, description="Side of the tiles that an image is searched in.")
    overlap_px: int = Field(80, ge=16, description="Overlap of neighbouring tiles.")
    shard_megapixels: float = Field(400, gt=0, description="Workflow: about the pixels that one job searches.")

    @model_validator(mode="after")
    def _stamps_are_targets(self) -> Self:
        if self.stamps and self.at:
            raise ValueError("give `stamps` or `at`, not both: each says where the objects are")
        if self.stamps and "finder" not in self.model_fields_set:
            self.__dict__["finder"] = "detector"
        return self

    @model_validator(mode="after")
    def _overlap_fits(self) -> Self:
        if 2 * self.overlap_px > self.tile_px:
            raise ValueError(f"overlap_px ({self.overlap_px}) must be at most half of tile_px ({self.tile_px})")
        return self


class FitSettings(Section):
    """Lens models of a search's candidates. These are also options of `arcsift fit`."""

    best: int = Field(100, ge=1, description="How many candidates to take, from the best down.")
    graded: bool = Field(False, description="Take every candidate that is graded A or B instead.")
    export: bool = Field(False, description="Also write each lens's cutout, noise map, PSF and mask as FITS.")


class TuningSettings(Section):
    """`adapt` and `completeness`, which inject lenses into the user's images."""

    injections: int = Field(3000, ge=10, description="`adapt`: lenses to inject.")
    scenes: int = Field(2000, ge=1, description="`adapt`: mock scenes of an instrument like yours, in three bands.")
    steps: int = Field(260, ge=1, description="`adapt`: fine-tuning steps of the Mask R-CNN; the filter takes 8 each.")
    learning_rate: float = Field(6e-4, gt=0, le=1, description="`adapt`: peak learning rate.")
    held_out: float = Field(0.25, gt=0, lt=1, description="`adapt`: share of the sky kept for judging the result.")
    trials: int = Field(1000, ge=10, description="`completeness`: lenses to inject.")


class Settings(Section):
    """The workflow."""

    seed: int = Field(1, ge=0, description="Seed of all mocks and training.")
    out: Path = Field(Path("results"), description="The folder that results are written to.")
    images: Path | None = Field(
        None, description="The image or folder for `search`, `adapt`, `completeness` and `figures`."
    )
    lenses: Path | None = Field(None, description="`adapt`: a table of known lenses in those images.")
    grades: Path | None = Field(None, description="`adapt`: grades exported from a report, or a folder of them.")
    labelled: Path | None = Field(
        None, description="Shipped models: a table of real images (`file, kind`) to train on."
    )
    mock: WorkflowMockSettings = WorkflowMockSettings()
    sample: SampleSettings = SampleSettings()
    restore: RestoreSettings = RestoreSettings()
    detector: DetectorSettings = DetectorSettings()
    arcs: ArcSettings = ArcSettings()
    search: SearchSettings = SearchSettings()
    fit: FitSettings = FitSettings()
    tuning: TuningSettings = TuningSettings()


def check[Checked: BaseModel](kind: type[Checked], values: Any, origin: object) -> Checked:
    """Build `kind` from `values`, or raise an InputError that names `origin` and each faulty key."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            given = "" if isinstance(fault["input"], Mapping) else f" (got {fault['input']!r})"
            key = ".".join(map(str, fault["loc"]))
            faults.append(f"{key + ': ' if key else ''}{fault['msg'].removeprefix('Value error, ')}{given}")
        raise InputError(f"{origin}: {'; '.join(faults)}") from None


def read_yaml[Checked: BaseModel](kind: type[Checked], path: Path) -> Checked:
    try:
        return check(kind, yaml.safe_load(path.read_bytes()), path)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
