"""Every layout of file that is read, and how files are joined into images."""

import bz2
import gzip

import cv2
import numpy as np
import PIL.Image
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from toys import header, index, noise, read, save, save_extensions, tan_wcs

from arcsift.imaging.frame import read_frame
from arcsift.imaging.noise import pixel_noise, sky_level
from arcsift.imaging.pixels import array_pixels
from arcsift.imaging.stretch import paper_asinh, unstretch
from arcsift.imaging.tiles import Box, tiles
from arcsift.inputs.layers import OpenFiles
from arcsift.inputs.reader import Reader
from arcsift.settings import SearchSettings

DATA = noise(3, 40, 50)


def test_an_image_is_found_behind_a_table(tmp_path):
    table = fits.BinTableHDU.from_columns([fits.Column("a", "E", array=[1])])
    np.testing.assert_array_equal(
        read(save_extensions(tmp_path / "a.fits", table, fits.ImageHDU(DATA[0])))[0], DATA[:1]
    )


def test_chips_take_their_own_err_and_dq(tmp_path):
    flags, errors = np.zeros((40, 50), np.int16), np.ones((40, 50), np.float32)
    flags[3, 4], errors[5, 6] = 4, np.inf
    hdus = [
        fits.ImageHDU(data, header(tan_wcs(centre=(150, chip))), name=name, ver=chip)
        for chip in (1, 2)
        for name, data in (("SCI", DATA[chip]), ("ERR", errors), ("DQ", flags * (chip == 2)))
    ]
    images, refusals = index(save_extensions(tmp_path / "a_flt.fits", *hdus))
    assert [image.name[-8:] for image in images] == [".fits[1]", ".fits[4]"] and not refusals
    with OpenFiles() as files:
        masked = [
            np.argwhere(np.isnan(Reader(each, files, SearchSettings()).pixels.read(Box(0, 0, 50, 40))[0])).tolist()
            for each in images
        ]
    assert masked == [[[5, 6]], [[3, 4], [5, 6]]]


def test_flux_rms_and_psf_sets_give_bands_in_order_of_wavelength(tmp_path):
    rms = np.ones((40, 50), np.float32)
    rms[0, 0] = 1e16
    hdus = [
        fits.ImageHDU(data, name=f"{band}_{name}")
        for band, flux in zip(("NIR_H", "VIS", "NIR_Y"), DATA)
        for name, data in (("FLUX", flux), ("PSF", flux[:21, :21]), ("RMS", rms))
    ]
    values, reader = read(save_extensions(tmp_path / "a.fits", *hdus))
    assert reader.image.band_names == ["vis", "y", "h"]
    assert np.isnan(values[:, 0, 0]).all()
    np.testing.assert_array_equal(values[:, 1:], DATA[[1, 2, 0], 1:])


def test_unnamed_extensions_on_one_grid_are_bands(tmp_path):
    path = save_extensions(tmp_path / "a.fits", *(fits.ImageHDU(plane, header(tan_wcs())) for plane in DATA))
    np.testing.assert_array_equal(read(path)[0], DATA)


def test_only_unusable_bits_of_a_rubin_mask_plane_count(tmp_path):
    bits = np.full((40, 50), 32, np.int32)
    bits[2, 3] |= 1
    hdus = fits.ImageHDU(DATA[0], name="IMAGE"), fits.ImageHDU(bits, header(MP_BAD=0, MP_DETEC=5), name="MASK")
    assert np.argwhere(np.isnan(read(save_extensions(tmp_path / "a.fits", *hdus))[0][0])).tolist() == [[2, 3]]


@pytest.mark.parametrize(
    ("shape", "cards", "images", "bands"),
    [
        ((10,), {}, 1, 10),
        ((11,), {}, 11, 1),
        ((4,), {"CTYPE3": "GROUP_NUMBER"}, 4, 1),
        ((12, 3), {}, 12, 3),
        ((1, 1), {}, 1, 1),
    ],
)
def test_cubes_are_bands_chips_or_stamps(tmp_path, shape, cards, images, bands):
    found, _ = index(save(tmp_path / "a.fits", noise(*shape, 20, 20), tan_wcs(), **cards))
    assert [len(image.planes) for image in found] == [bands] * images
    assert len({image.name for image in found}) == images


def test_a_cubes_named_bands_are_put_in_order(tmp_path):
    np.testing.assert_array_equal(read(save(tmp_path / "a.fits", DATA, BANDS="zrg"))[0], DATA[::-1])


def test_scaled_integers_and_blanks(tmp_path):
    hdu = fits.PrimaryHDU(DATA[0].copy())
    hdu.scale("int16", bscale=0.01, bzero=100)
    hdu.data[1, 2], hdu.header["BLANK"] = -32768, -32768
    hdu.writeto(tmp_path / "a.fits")
    expected = DATA[:1].copy()
    expected[0, 1, 2] = np.nan
    np.testing.assert_allclose(read(tmp_path / "a.fits")[0], expected, atol=0.006)


@pytest.mark.parametrize("dtype", ["u1", "<i2", ">u2", "i4", "u4", "<f4", ">f8"])
@pytest.mark.parametrize("packing", ["", ".gz", ".bz2", ".fz"])
def test_data_type_byte_order_and_compression_give_the_same_values(tmp_path, dtype, packing):
    data, path = DATA[0].round().astype(dtype), tmp_path / f"a.fits{packing}"
    if packing == ".fz":
        save_extensions(path, fits.CompImageHDU(data, compression_type="GZIP_1", quantize_level=0))
    else:
        plain = save(tmp_path / "plain.fits", data).read_bytes()
        path.write_bytes({"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress}[packing](plain))
    np.testing.assert_array_equal(read(path)[0], DATA[:1].round())


def test_band_files_are_grouped_by_footprint_whatever_their_names(tmp_path):
    paths = [
        save(tmp_path / f"{name}.fits", plane, tan_wcs(centre=(150, dec)), FILTER=band)
        for name, plane, dec, band in zip(
            ("one", "two", "six", "ten"), (*DATA, DATA[0]), (2, 2, 3, 2), ("F160W", "F475W", "F606W", "F814W")
        )
    ]
    for order in (paths, paths[::-1]):
        assert [(image.reference.path.stem, image.band_names) for image in index(*order)[0]] == [
            ("six", ["f606w"]),
            ("two", ["f475w", "f814w", "f160w"]),
        ]


def test_without_a_wcs_band_files_are_grouped_by_name(tmp_path):
    paths = [save(tmp_path / f"{name}.fits", DATA[0]) for name in ("t1_i", "t1_g", "t2_g", "t2_r", "t3")]
    assert [image.band_names for image in index(*paths)[0]] == [["g", "i"], ["g", "r"], ["band1"]]


@pytest.mark.parametrize(("band", "scale", "images"), [("g", 0.1, 2), ("r", 0.3, 1), ("r", 0.6, 2)])
def test_files_merge_only_if_their_bands_differ_and_the_models_cover_their_scales(tmp_path, band, scale, images):
    first = save(tmp_path / "a.fits", noise(60, 60), tan_wcs(0.1, crpix=(30, 30)), FILTER="g")
    side = round(6 / scale)
    second = save(tmp_path / "b.fits", noise(side, side), tan_wcs(scale, crpix=(side / 2, side / 2)), FILTER=band)
    assert len(index(first, second)[0]) == images


@pytest.mark.parametrize("other", [tan_wcs(0.1, crpix=(37, 28)), tan_wcs(0.15, crpix=(25.3, 19.6), angle=0.4)])
def test_bands_on_other_grids_are_registered_and_none_of_their_sky_is_lost(tmp_path, other):
    reference = tan_wcs(0.1, crpix=(30, 30))
    star = reference.pixel_to_world(35, 22)
    paths = []
    for band, wcs in (("g", reference), ("r", other)):
        x, y = wcs.world_to_pixel(star)
        rows, columns = np.indices((60, 60))
        paths.append(save(tmp_path / f"{band}.fits", 1 + 9 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 18), wcs))
    values, reader = read(*paths)
    rows, columns = np.indices(values.shape[1:])
    for plane in np.nan_to_num(values - 1):
        centre = np.array([(plane * columns).sum(), (plane * rows).sum()]) / plane.sum() + reader.extent[:2]
        np.testing.assert_allclose(centre, (35, 22), atol=0.05)
    area = np.isfinite(values[1]).sum() * 0.1**2
    assert area == pytest.approx(3600 * abs(np.linalg.det(other.wcs.cd)) * 3600**2, rel=0.03)


@pytest.mark.parametrize(("name", "good", "bad"), [("a_r.weight", 2, 0), ("a_r_rms", 1, np.inf), ("a-flag-r", 0, 8)])
def test_a_map_beside_an_image_masks_it_and_is_not_searched(tmp_path, name, good, bad):
    values = np.full((40, 50), good, np.float32)
    values[7, 8] = bad
    paths = save(tmp_path / "a_r.fits", DATA[0]), save(tmp_path / f"{name}.fits", values)
    assert np.argwhere(np.isnan(read(*paths)[0][0])).tolist() == [[7, 8]]
    assert [(each.status, "a_r.fits" in each.message) for each in index(*paths)[1]] == [("skipped", True)]


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("bands", [1, 3])
def test_pictures_keep_every_bit_with_blue_first_and_the_top_row_first(tmp_path, suffix, dtype, bands):
    data = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (bands, 30, 40)).astype(dtype)
    cv2.imwrite(str(path := tmp_path / f"a.{suffix}"), data.transpose(1, 2, 0))
    np.testing.assert_allclose(read(path)[0], unstretch(data / np.iinfo(dtype).max), rtol=1e-5, atol=1e-7)


def test_jpeg_colours_and_transparency(tmp_path):
    PIL.Image.new("RGB", (20, 20), (200, 100, 20)).save(tmp_path / "a.jpg")
    np.testing.assert_allclose(
        read(tmp_path / "a.jpg")[0][:, 5, 5], unstretch(np.array([20, 100, 200]) / 255), rtol=0.08
    )
    picture = PIL.Image.new("RGBA", (20, 20), (9, 9, 9, 255))
    picture.putpixel((3, 1), (0, 0, 0, 0))
    picture.save(tmp_path / "b.png")
    assert np.argwhere(np.isnan(read(tmp_path / "b.png")[0][0])).tolist() == [[1, 3]]


@pytest.mark.parametrize(
    ("wcs", "cards", "options", "scale", "origin"),
    [
        (tan_wcs(0.2), {"PIXSCALE": 0.3}, {"pixel_scale": 0.1}, 0.2, "the WCS"),
        (None, {"PIXSCALE": 0.3}, {"pixel_scale": 0.1}, 0.1, "option"),
        (None, {"PIXSCALE": 0.3}, {}, 0.3, "PIXSCALE"),
        (None, {"INSTRUME": "ACS"}, {"pixel_scale": 0.1, "instrument": "csst"}, 0.1, "option"),
        (None, {"INSTRUME": "ACS"}, {"instrument": "csst"}, 0.074, "CSST"),
        (None, {"INSTRUME": "ACS"}, {}, 0.05, "ACS"),
        (None, {}, {}, 0.1, "an estimate"),
    ],
)
def test_the_pixel_scale_and_where_it_came_from(tmp_path, wcs, cards, options, scale, origin):
    reader = read(save(tmp_path / "a.fits", DATA[0], wcs, **cards), **options)[1]
    assert reader.pixels.pixel_scale == pytest.approx(scale)
    assert origin in reader.notes[0]


def test_bands_can_be_chosen(tmp_path):
    path = save(tmp_path / "a.fits", DATA, BANDS="gri")
    np.testing.assert_array_equal(read(path, bands=("I", "g"))[0], DATA[::2])
    assert "none of the bands z" in index(path, bands=("z",))[1][0].message


@given(st.integers(1, 5000), st.integers(1, 5000))
def test_tiles_overlap_by_80_px_and_their_cores_cover_the_image_once(height, width):
    cut = tiles((height, width))
    assert sum(tile.core.area for tile in cut) == height * width
    for box, core in cut:
        assert max(box.shape) <= 1000
        assert box == core.grow(40).clip(Box(0, 0, width, height))


@given(st.floats(-25, 25), st.floats(-1e4, 1e4))
def test_frames_do_not_depend_on_flux_unit_or_sky(log_unit, sky):
    plain = read_frame(array_pixels(DATA, 0.1))
    changed = read_frame(array_pixels((DATA.astype(float) + sky) * 10**log_unit, 0.1))
    np.testing.assert_allclose(changed.sums, plain.sums, atol=2e-3)


def test_noise_and_sky_are_measured_under_a_galaxy():
    rows, columns = np.indices((200, 200))
    plane = noise(200, 200) + 3000 * np.exp(-np.hypot(rows - 100, columns - 100) / 8)
    assert pixel_noise(plane) == pytest.approx(5, rel=0.05)
    assert sky_level(plane, 5) == pytest.approx(100, abs=1.5)


def test_the_papers_asinh_follows_equations_12_and_13():
    data = np.array([2.0, 4, 10])
    np.testing.assert_allclose(paper_asinh(data), np.arcsinh(0.5 * (data - 2) / (2 * np.arcsinh(0.4))))
