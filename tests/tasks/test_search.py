"""Searches with the packaged models: what is found, and what must not change it."""

import gzip
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS, Sip
from hypothesis import given
from hypothesis import strategies as st
from regions import Regions
from toys import LENS, SCALE, header, lens_image, noise, offset, run, save, save_extensions, tan_wcs

from arcsift.imaging.frame import read_frame
from arcsift.imaging.pixels import array_pixels
from arcsift.tasks.search.pieces import batches
from arcsift.tasks.search.rows import sky_name

WCS_0 = tan_wcs()


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return run(save(folder / "a.fits", lens_image(), WCS_0, BANDS="gri"), folder / "out") | {"out": folder / "out"}


def same_findings(tables, expected):
    for name in ("candidates", "arcs"):
        assert len(tables[name]) == len(expected[name]) > 0
        for column in ("x", "y", "score", "radius"):
            np.testing.assert_allclose(tables[name][column], expected[name][column], rtol=2e-3)


def test_a_lens_and_its_arc_are_listed_at_their_places(plain):
    (lens,), arc = plain["candidates"], plain["arcs"][0]
    assert offset(lens) < 1
    assert lens["radius"] == pytest.approx(1.2 / SCALE, rel=0.2)
    assert SkyCoord(lens["ra"], lens["dec"], unit="deg").separation(WCS_0.pixel_to_world(*LENS)).arcsec < 0.1
    assert offset(arc) == pytest.approx(1.2 / SCALE, rel=0.25)
    assert arc["candidate"] == lens["name"]
    middle = SkyCoord(plain["images"]["ra"][0], plain["images"]["dec"][0], unit="deg")
    assert middle.separation(WCS_0.pixel_to_world(99.5, 79.5)).arcsec < 0.01
    assert plain["images"]["area_arcmin2"][0] == pytest.approx(160 * 200 * (SCALE / 60) ** 2)


def test_the_files_hold_what_was_returned(plain):
    saved = Table.read(plain["out"] / "candidates.ecsv")
    assert saved["name"][0] == plain["candidates"]["name"][0]
    assert saved["ra"].unit == "deg" and all(column.description for column in saved.itercols())
    assert len(saved.meta["model_sha256"]["detector"]) == 64
    assert Regions.read(plain["out"] / "candidates.reg")[0].center.separation(WCS_0.pixel_to_world(*LENS)).arcsec < 0.1


def test_names_are_truncated_sexagesimal():
    assert sky_name(177.13808, 19.50097) == "J114833.1+193003"
    assert sky_name(359.9999999, -0.0001) == "J235959.9-000000"


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.astype(float) * 3e-21,
        lambda data: data * np.float32([1e3, 0.01, 7])[:, None, None],
        lambda data: data - 4000,
        lambda data: data.astype(">i4"),
        lambda data: data.astype("<u2"),
    ],
)
def test_flux_unit_sky_and_data_type_change_nothing(tmp_path, plain, change):
    same_findings(run(save(tmp_path / "a.fits", change(lens_image()), WCS_0, BANDS="gri"), tmp_path / "out"), plain)


def test_band_files_in_any_order_and_compression_change_nothing(tmp_path, plain):
    g, r, i = lens_image()
    save_extensions(tmp_path / "c.fits.fz", fits.CompImageHDU(g.astype(np.int32), header(WCS_0, FILTER="g")))
    (tmp_path / "b.fits.gz").write_bytes(gzip.compress(save(tmp_path / "x/x.fits", r, WCS_0, FILTER="r").read_bytes()))
    save(tmp_path / "a.fits", i, WCS_0, FILTER="i")
    same_findings(run([tmp_path / name for name in ("a.fits", "c.fits.fz", "b.fits.gz")], tmp_path / "out"), plain)


def test_the_number_of_cores_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("arcsift.tasks.search.JOB_MEGAPIXELS", 0.05)
    for seed in range(3):
        save(tmp_path / f"in/{seed}.fits", lens_image(seed=seed), tan_wcs(centre=(150, seed)))
    for cores in (1, 2):
        assert len(run(tmp_path / "in", tmp_path / str(cores), cores, tile_px=128, overlap_px=40)["candidates"]) == 3
    for name in ("candidates.ecsv", "arcs.ecsv", "images.ecsv"):
        assert (tmp_path / "1" / name).read_text() == (tmp_path / "2" / name).read_text()


def distorted(kind):
    cards = header(tan_wcs(axes=("GLON-TAN", "GLAT-TAN")) if kind == "galactic" else WCS_0)
    if kind == "sip":
        wcs = tan_wcs(crpix=(900, 700), axes=("RA---TAN-SIP", "DEC--TAN-SIP"))
        wcs.sip = Sip(np.array([[0, 0, 2e-5], [0, 0, 0], [3e-5, 0, 0]]), np.zeros((3, 3)), None, None, wcs.wcs.crpix)
        cards = header(wcs)
    if kind == "tpv":
        cards.update(CTYPE1="RA---TPV", CTYPE2="DEC--TPV", CRPIX1=900, PV1_1=1, PV1_4=2.0, PV2_1=1)
    return cards


@pytest.mark.parametrize("kind", ["sip", "tpv", "galactic"])
def test_distorted_and_galactic_wcs_give_icrs_positions(tmp_path, kind):
    fits.writeto(tmp_path / "a.fits", lens_image()[1], distorted(kind))
    (lens,) = run(tmp_path / "a.fits", tmp_path / "out", finder="detector")["candidates"]
    assert (
        SkyCoord(lens["ra"], lens["dec"], unit="deg").separation(WCS(distorted(kind)).pixel_to_world(*LENS)).arcsec
        < 0.1
    )


@pytest.mark.parametrize(
    "cards", [{}, {"CTYPE1": "RA---XYZ", "CTYPE2": "DEC--XYZ", "CDELT1": -SCALE / 3600, "CDELT2": SCALE / 3600}]
)
def test_a_missing_or_unusable_wcs_costs_only_the_sky_position(tmp_path, plain, cards):
    tables = run(save(tmp_path / "a.fits", lens_image(), PIXSCALE=SCALE, **cards), tmp_path / "out")
    same_findings(tables, plain)
    assert tables["candidates"]["ra"].mask.all() and tables["candidates"]["name"][0] == "a.fits_90_70"


def test_a_picture_is_searched_with_row_0_at_the_top(tmp_path):
    stretched = np.arcsinh((lens_image() - np.median(lens_image(), axis=(1, 2), keepdims=True) + 10) / 40) * 55
    PIL.Image.fromarray(stretched.clip(0, 255).astype(np.uint8)[::-1].transpose(1, 2, 0)).save(tmp_path / "a.png")
    assert offset(run(tmp_path / "a.png", tmp_path / "out")["candidates"][0]) < 1.5


def test_a_40_px_stamp_that_the_lens_fills(tmp_path):
    path = save(tmp_path / "a.fits", lens_image((40, 40), (19.5, 19.5), 0.9), WCS_0)
    assert offset(run(path, tmp_path / "out")["candidates"][0], (19.5, 19.5)) < 1.5


@pytest.mark.parametrize("scale", [0.001, 30])
def test_a_scale_outside_the_models_range_is_searched_and_says_so(tmp_path, scale):
    (image,) = run(save(tmp_path / "a.fits", lens_image(), tan_wcs(scale)), tmp_path / "out")["images"]
    assert image["status"] == "ok" and "models do not apply" in image["message"]


@pytest.mark.parametrize("filler", [np.nan, np.inf, -np.inf, 0.0, "weight"])
def test_gaps_and_padding_are_masked_and_make_no_candidates(tmp_path, filler):
    rows, columns = np.indices((160, 200))
    radius = np.hypot(columns - 165, rows - 120)
    bad = (columns < 20) | (np.abs(rows - 10) < 5) | ((radius > 12) & (radius < 22))
    data = lens_image().copy()
    data[:, bad] = 1e4 * noise(bad.sum()) if filler == "weight" else filler
    path = save(tmp_path / "a.fits", data, WCS_0)
    if filler == "weight":
        save(tmp_path / "a.wht.fits", (~bad).astype(np.float32))
    tables = run(path, tmp_path / "out")
    assert [offset(row) < 1 for row in tables["candidates"]] == [True]
    assert all(offset(row) < 25 for row in tables["arcs"])
    assert tables["images"]["area_arcmin2"][0] == pytest.approx((~bad).sum() * (SCALE / 60) ** 2, rel=0.01)


def test_a_gap_in_one_band_leaves_no_step():
    data = noise(3, 100, 100) + 5000 * np.exp(-np.hypot(*np.ogrid[-50:50, -49.5:50]) / 4).astype(np.float32)
    data[0, :, 50:] = np.nan
    light = read_frame(array_pixels(data, 0.1)).light
    assert light[45:55, 52:58].mean() == pytest.approx(light[45:55, 42:48].mean(), rel=0.1)


@pytest.mark.parametrize("kind", ["image", "pixel region", "sky region"])
def test_the_users_mask_hides_what_it_covers(tmp_path, kind):
    path = save(tmp_path / "a.fits", np.concatenate([lens_image(), lens_image(seed=1)], axis=2), WCS_0)
    mask, centre = tmp_path / "mine.reg", WCS_0.pixel_to_world(*LENS)
    mask.write_text(
        "image\ncircle(91,71,35)\n"
        if kind == "pixel region"
        else f'fk5\ncircle({centre.ra.deg},{centre.dec.deg},2.6")\n'
    )
    if kind == "image":
        mask = save(tmp_path / "hide.fits", (np.hypot(*np.ogrid[-70:90, -90:310]) < 35).astype(np.uint8))
    tables = run(path, tmp_path / "out", mask=mask)
    assert [offset(row, (290, 70)) < 1 for row in tables["candidates"]] == [True]
    assert all(row["x"] > 200 for row in tables["arcs"])


def test_only_given_positions_are_searched_and_known_lenses_are_marked(tmp_path):
    path = save(tmp_path / "a.fits", np.concatenate([lens_image(), lens_image(seed=1)], axis=2), WCS_0)
    place = WCS_0.pixel_to_world(292, 73)
    (tmp_path / "list.csv").write_text(f"name,ra,dec\nelsewhere,330,-2\nmine,{place.ra.deg},{place.dec.deg}\n")
    (lens,) = run(path, tmp_path / "at", at=tmp_path / "list.csv")["candidates"]
    assert offset(lens, (290, 70)) < 1
    both = run(path, tmp_path / "known", known=tmp_path / "list.csv")["candidates"]
    assert {round(row["x"]): str(row["known"]) for row in both} == {90: "--", 290: "mine"}


def test_the_area_around_close_positions_counts_once(tmp_path):
    path, areas = save(tmp_path / "a.fits", noise(400, 400), WCS_0), []
    for columns in ([200], [200, 210]):
        sky = WCS_0.pixel_to_world(np.add(columns, 0.2), [200.2] * len(columns))
        Table({"ra": sky.ra.deg, "dec": sky.dec.deg}).write(table := tmp_path / f"{len(columns)}.csv")
        areas.append(run(path, tmp_path / "out", at=table, finder="mediatrix")["images"]["area_arcmin2"][0])
    side = np.sqrt(areas[0]) * 60 / SCALE
    assert areas[1] / areas[0] == pytest.approx(1 + 10 / side)


@given(st.integers(1, 3000), st.sampled_from([1, 2, 16]))
def test_jobs_are_equal_and_fill_the_cores(count, cores):
    piece = SimpleNamespace(megapixels=1.0)
    sizes = [len(job) for job in batches([piece] * count, 50, cores)]
    assert sum(sizes) == count and max(sizes) - min(sizes) <= 1 and max(sizes) <= 75
    assert len(sizes) % cores == 0 or count < 13 * cores


@pytest.mark.parametrize("radius", [1.2, 7.0])
def test_a_lens_on_a_tile_corner_is_listed_once_even_if_larger_than_the_overlap(tmp_path, radius):
    path = save(tmp_path / "a.fits", lens_image((520, 520), (259.5, 259.5), radius), WCS_0)
    whole, tiled = (run(path, tmp_path / str(size), tile_px=size) for size in (1000, 300))
    assert [offset(row, (259.5, 259.5)) < 2 for row in tiled["candidates"]] == [True]
    assert tiled["arcs"]["length"].max() == pytest.approx(whole["arcs"]["length"].max(), rel=0.2)
    # A faint counter-image may fall to either side of the threshold, so only the clear arcs are summed.
    tiled_sum, whole_sum = (each["arcs"]["length"][each["arcs"]["score"] > 0.9].sum() for each in (tiled, whole))
    assert tiled_sum == pytest.approx(whole_sum, rel=0.25)


def test_a_lens_in_two_overlapping_images_is_listed_once(tmp_path, plain):
    save(tmp_path / "in/a.fits", lens_image(), WCS_0, BANDS="gri")
    save(tmp_path / "in/b.fits", lens_image()[:, :, 20:], tan_wcs(crpix=(80, 80)), BANDS="gri")
    tables = run(tmp_path / "in", tmp_path / "out")
    assert [len(tables[name]) for name in ("images", "candidates", "arcs")] == [2, 1, len(plain["arcs"])]


def test_a_mosaic_is_read_a_tile_at_a_time(tmp_path):
    import tracemalloc

    side, cards = 30_000, header(WCS_0)
    hdu = fits.PrimaryHDU(np.zeros((8, 8), np.float32), cards)
    hdu.header.update(NAXIS1=side, NAXIS2=side)
    hdu.header.tofile(path := tmp_path / "mosaic.fits")
    start = path.stat().st_size
    with path.open("r+b") as file:
        file.truncate(start + -(-4 * side * side // 2880) * 2880)
    np.memmap(path, ">f4", "r+", start, (side, side))[29_000:29_160, 28_000:28_200] = lens_image()[1]
    (tmp_path / "at.csv").write_text("x,y\n28090,29070\n500,500\n")
    run(save(tmp_path / "warm.fits", lens_image(), WCS_0), tmp_path / "warm")
    tracemalloc.start()
    tables = run(path, tmp_path / "out", at=tmp_path / "at.csv")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert offset(tables["candidates"][0], (28_090, 29_070)) < 1
    assert peak < 100e6


def test_empty_sky_gives_empty_tables_with_their_columns(tmp_path):
    run(save(tmp_path / "a.fits", noise(300, 300), WCS_0), tmp_path / "out")
    for name in ("candidates", "arcs"):
        table = Table.read(tmp_path / "out" / f"{name}.ecsv")
        assert not len(table) and table.colnames[:7] == ["name", "image", "x", "y", "ra", "dec", "score"]
