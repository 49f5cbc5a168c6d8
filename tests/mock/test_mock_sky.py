"""Catalogues, recipes, injection, and what `arcsift simulate` writes."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from toys import SCALE, lens_image

from arcsift.cli import main
from arcsift.errors import InputError
from arcsift.imaging.frame import read_frame
from arcsift.imaging.pixels import array_pixels, held_in_memory
from arcsift.imaging.tiles import Box
from arcsift.instruments import FOLDER, load_instrument
from arcsift.mock import catalogue, cosmodc2, lens_population
from arcsift.mock.colours import I_BAND, R_BAND
from arcsift.mock.conditions import Conditions, measured, shot_noise
from arcsift.mock.hosts import host_galaxies
from arcsift.mock.injection import inject
from arcsift.mock.mass import velocity_dispersion
from arcsift.mock.observation import Camera, draw_scene, instrument_of
from arcsift.settings import MockSettings
from arcsift.tasks.simulate import simulate

FIELD = catalogue.generate(np.random.default_rng(0), 900, 900, 55.6)


def scene_of(seed=0, **settings):
    mock = MockSettings(bands=("i",), **{"recipe": "paper"} | settings)
    return draw_scene(np.random.default_rng(seed), mock, instrument_of(mock))


def test_counts_follow_the_stated_density_and_slope():
    assert len(FIELD) / 225 == pytest.approx(55.6, rel=0.03)
    assert (FIELD["magnitudes"][:, I_BAND] < 23).sum() / 225 == pytest.approx(46 * 10**-0.62, rel=0.15)


def test_satellites_share_their_centrals_halo_and_redshift():
    members, centrals = FIELD[~FIELD["is_central"]], FIELD[FIELD["is_central"]]
    assert 0.03 < len(members) / len(FIELD) < 0.4
    assert set(members[["halo_mass", "redshift"]].tolist()) <= set(centrals[["halo_mass", "redshift"]].tolist())


def test_bulges_are_redder_than_disks_and_redden_with_redshift():
    def colour(is_bulge, low, high):
        chosen = FIELD[
            ((FIELD["bulge_share"] > 0.7) == is_bulge) & (FIELD["redshift"] > low) & (FIELD["redshift"] < high)
        ]
        return np.median(chosen["magnitudes"][:, R_BAND] - chosen["magnitudes"][:, I_BAND])

    assert colour(True, 0.6, 0.8) > colour(False, 0.6, 0.8) + 0.3
    assert colour(True, 0.6, 0.8) > colour(True, 0.1, 0.3) + 0.3


def test_faint_galaxies_resemble_the_cosmodc2_extract(sky):
    real = Table.read(sky / "cosmodc2/cosmo_DC2.fits")
    real = real[(real["mag_true_i_lsst"] > 23) & (real["mag_true_i_lsst"] < 25.3)]
    ours = FIELD[FIELD["magnitudes"][:, I_BAND] > 23]
    assert np.median(ours["redshift"]) == pytest.approx(np.median(real["redshift"]), rel=0.25)
    assert np.median(ours["disk_radius"]) == pytest.approx(np.median(real["size_disk_true"]), rel=0.25)
    colour = np.median(real["mag_true_r_lsst"] - real["mag_true_i_lsst"])
    assert np.median(ours["magnitudes"][:, R_BAND] - ours["magnitudes"][:, I_BAND]) == pytest.approx(colour, abs=0.15)


def test_bright_galaxies_resemble_the_cosmodc2_extract(sky):
    real = np.load(sky / "cosmodc2/cosmodc2_selected_10132_10142_18mag.npz")["arr_0"]
    ours = catalogue.galaxies(
        np.random.default_rng(0), real["redshift"], np.full(len(real), -23.0), np.ones(len(real), bool)
    )
    assert np.median(ours["magnitudes"][:, I_BAND]) == pytest.approx(np.median(real["mag_i_lsst"]), abs=0.4)
    assert np.median(np.log10(ours["halo_mass"])) == pytest.approx(np.median(np.log10(real["halo_mass"])), abs=0.25)
    assert np.median(ours["bulge_radius"]) == pytest.approx(np.median(real["size_bulge_true"]), rel=0.3)


def test_the_papers_recipe_applies_the_papers_cuts():
    scene = scene_of(size_px=4000)
    assert len(scene.lenses) == pytest.approx(1.4 * scene.area_arcmin2, abs=3 * np.sqrt(1.4 * scene.area_arcmin2))
    for lens in scene.lenses:
        assert lens.deflector.z_source > lens.deflector.z_lens + 0.5
        assert lens.point_magnification > 20
        # A ray at 0.19″ crosses the axis only if the Einstein radius is larger.
        far, ring = lens.deflector.for_source_at(10), 0.19 * np.exp(2j * np.pi * np.arange(36) / 36)
        u, v = far.shoot(far.x + ring.real, far.y + ring.imag)
        assert ((u - far.x + 1j * (v - far.y)) * ring.conj()).real.mean() < 0
    assert any(name == "NFW_ELLIPSE_POTENTIAL" for lens in scene.lenses for name, _ in lens.deflector.components)


def test_the_realistic_recipe_labels_what_fools_lens_finders():
    kinds = {kind for kind, *_ in scene_of(recipe="realistic", size_px=6000, lenses_per_arcmin2=0).labels}
    assert kinds >= {"spiral", "ring", "merger", "edge_on", "neighbours", "star", "massive"}


@pytest.mark.parametrize("radius", [0.3, 1.5, 5, 25])
def test_realistic_lenses_have_the_einstein_radius_that_the_truth_states(radius):
    rng, ring, ratios = np.random.default_rng(2), np.exp(2j * np.pi * np.arange(720) / 720), []
    for _ in range(12):
        galaxies = lens_population.lens_galaxies(rng, 0, 0, radius, 0.4, 2)
        deflector = lens_population.build_deflector(rng, galaxies, radius, 2)
        u, v = deflector.shoot(radius * ring.real, radius * ring.imag)
        # By Gauss's law, this is the mean convergence inside the ring.
        ratios.append(1 - ((u + 1j * v) * ring.conj()).real.mean() / radius)
    assert np.median(ratios) == pytest.approx(1, abs=0.05)


def test_arc_snr_follows_its_definition():
    scene = scene_of(3, size_px=200, recipe="realistic", lenses_per_arcmin2=30)
    scene.lenses = scene.lenses[:1]
    camera, gain = Camera(np.random.default_rng(0), scene), scene.instrument.gain_e_per_adu
    snr, both = camera.expose(np.random.default_rng(0)).lenses[0].snr, camera.expected_counts(camera.psf(camera.box))
    camera.arcs = []
    rest = camera.expected_counts(camera.psf(camera.box))
    assert snr == pytest.approx(np.sqrt((((both - rest) * gain) ** 2 / (rest * gain + 34.8 + 25)).sum()), rel=0.02)


def test_one_seed_gives_the_same_tiles_on_any_number_of_cores(tmp_path):
    mock = MockSettings(recipe="realistic", instrument="desi_legacy", size_px=96, lenses_per_arcmin2=8)
    for name, seed, cores in (("one", 5, 1), ("two", 5, 2), ("other", 6, 1)):
        simulate(mock, range(3), tmp_path / name, seed=seed, cores=cores)
    for name in ("tile_00002.fits", "truth.ecsv"):
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()
        assert (tmp_path / "one" / name).read_bytes() != (tmp_path / "other" / name).read_bytes()


def test_simulate_writes_seven_bands_with_truth_masks_and_a_clear_copy(tmp_path):
    assert main(["simulate", "--tiles", "1", "--out", str(tmp_path), "--clear", "--seed", "3", "--cores", "1"]) == 0
    truth = Table.read(tmp_path / "truth.ecsv")
    with fits.open(tmp_path / "tile_00000.fits") as noisy, fits.open(tmp_path / "clear/tile_00000.fits") as clear:
        assert [hdu.header["FILTER"] for hdu in noisy[1:8]] == ["NUV", "u", "g", "r", "i", "z", "y"]
        assert len(truth) > 0
        for lens in truth:
            np.testing.assert_allclose(
                WCS(noisy["i"].header).wcs_world2pix(lens["ra"], lens["dec"], 0), (lens["x"], lens["y"]), atol=1e-3
            )
            rows, columns = np.nonzero(noisy["ARCS"].data == lens["mask_label"])
            assert np.abs([columns - lens["x"], rows - lens["y"]]).max() == pytest.approx(lens["half_size"], abs=0.51)
        bright = clear["i"].data > 10
        assert (noisy["i"].data[bright] - np.median(noisy["i"].data)).sum() == pytest.approx(
            clear["i"].data[bright].sum(), rel=0.1
        )


def test_a_copied_instrument_is_used_and_a_fault_in_it_is_named(tmp_path):
    text = (FOLDER / "csst.yaml").read_text().replace("[9216, 9232]", "[1100, 70]")
    (tmp_path / "mine.yaml").write_text(text)
    mock = MockSettings(instrument=str(tmp_path / "mine.yaml"), bands=("i",), whole_chip=True)
    simulate(mock, range(1), tmp_path, seed=1)
    assert fits.getdata(tmp_path / "tile_00000.fits").shape == (70, 1100)
    (tmp_path / "mine.yaml").write_text(text.replace("exposure_s: 150", "exposure_s: -1"))
    with pytest.raises(InputError, match="mine.yaml: exposure_s"):
        load_instrument(str(tmp_path / "mine.yaml"))


def cosmodc2_table():
    rows = FIELD[(FIELD["x"] < 100) & (FIELD["y"] < 100)]
    table = Table({"ra": 60 - rows["x"] / 3600, "dec": rows["y"] / 3600, "redshift": rows["redshift"]})
    for name, values in zip(cosmodc2.MAGNITUDES, rows["magnitudes"].T[1:7]):
        table[name] = values
    for part in ("bulge", "disk"):
        table[f"size_{part}_true"] = rows[f"{part}_radius"]
        table[f"size_minor_{part}_true"] = rows[f"{part}_radius"] * rows[f"{part}_axis_ratio"]
    table["Mag_true_r_lsst_z0"], table["bulge_to_total_ratio_i"] = rows["absolute_r"], rows["bulge_share"]
    table["position_angle_true"], table["halo_mass"], table["is_central"] = 30.0, rows["halo_mass"], rows["is_central"]
    return rows, table


@pytest.mark.parametrize("suffix", ["fits", "csv", "parquet"])
def test_a_cosmodc2_table_gives_its_own_galaxies(tmp_path, suffix):
    rows, table = cosmodc2_table()
    table.write(path := tmp_path / f"dc2.{suffix}")
    read = cosmodc2.read_cosmodc2(path)
    for name in ("redshift", "absolute_r", "disk_radius", "bulge_axis_ratio", "halo_mass", "is_central"):
        np.testing.assert_allclose(read[name], rows[name])
    np.testing.assert_allclose(read["x"], rows["x"] - rows["x"].min(), atol=1e-3)
    assert len(scene_of(catalogue=path, size_px=800, lenses_per_arcmin2=10).lenses) > 0


@pytest.mark.parametrize(
    ("columns", "factor", "message"),
    [
        (["ra", "dec"], np.pi / 180, "ra and dec are in degrees"),
        (["size_disk_true"], 1000, "size_disk_true .* arcsec"),
        (["size_disk_true", "size_bulge_true"], 1 / 3600, "must be in arcsec"),
        (["halo_mass"], 1e-10, "halo_mass .* solar masses"),
        (["mag_true_g_lsst"], 1e-3, "AB magnitudes"),
    ],
)
def test_a_catalogue_in_the_wrong_units_is_refused(tmp_path, columns, factor, message):
    table = cosmodc2_table()[1]
    for name in columns:
        table[name] *= factor
    table.write(tmp_path / "dc2.fits")
    with pytest.raises(InputError, match=f"dc2.fits.*{message}"):
        scene_of(catalogue=tmp_path / "dc2.fits")


def test_missing_cosmodc2_columns_are_listed(tmp_path):
    table = cosmodc2_table()[1]
    table.remove_columns(["halo_mass", "is_central"])
    table.write(tmp_path / "dc2.fits")
    with pytest.raises(InputError, match="missing column.s. halo_mass, is_central"):
        cosmodc2.read_cosmodc2(tmp_path / "dc2.fits")


def test_a_real_stamp_becomes_the_source(tmp_path):
    y, x = np.mgrid[-15:16, -15:16]
    pair = np.exp(-((x - 7) ** 2 + y**2) / 8) + np.exp(-((x + 7) ** 2 + y**2) / 8)
    fits.writeto(tmp_path / "stamps.fits", pair + np.random.default_rng(0).normal(0, 0.02, pair.shape))
    source = lens_population.draw_source(
        np.random.default_rng(0), 2, 22.5, np.array([7550.0]), tmp_path / "stamps.fits"
    )
    variances = np.linalg.eigvalsh(np.cov(source[:, :2].T, aweights=source[:, 5]))
    assert source[:, 5].sum() == pytest.approx(1)
    assert variances[1] > 8 * variances[0]


def test_injected_arcs_have_the_asked_snr_and_leave_the_rest_alone():
    frame = read_frame(array_pixels(lens_image(), SCALE))
    conditions = Conditions(np.array([4800, 6200, 7600.0]), 2.4, np.zeros(3), np.ones(3), True)
    pixels, lens = inject(np.random.default_rng(0), frame, conditions, (90, 70), 2.0, 40)
    added = (pixels.read(pixels.box) - lens_image()) / frame.calibration.noise[:, None, None]
    rows, columns = np.indices(added.shape[1:])
    assert np.linalg.norm(added) == pytest.approx(40, rel=0.01)
    assert np.average(np.hypot(columns - 90, rows - 70), weights=added.sum(axis=0)) == pytest.approx(2 / SCALE, rel=0.3)
    assert lens.snr == pytest.approx(40)


@pytest.mark.parametrize("smoothing", [0.5, 0.9, 1.4])
def test_injected_snr_is_that_before_the_noise_was_smoothed(smoothing):
    rng = np.random.default_rng(0)
    image = cv2.GaussianBlur(rng.normal(size=(300, 300)), (0, 0), smoothing)[None]
    conditions = Conditions(np.array([6200.0]), 4, np.zeros(1), np.ones(1), True)
    pixels, _ = inject(rng, read_frame(array_pixels(image, 0.1)), conditions, (150, 150), 2.0, 40)
    assert np.linalg.norm(pixels.read(pixels.box) - image) == pytest.approx(40, rel=0.1)


def test_the_shot_noise_of_injected_arcs_is_as_smooth_as_the_sky():
    image = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(300, 300)), (0, 0), 1.2)[None]
    frame = read_frame(array_pixels(image, 0.1))

    def with_arcs(slope):
        conditions = Conditions(np.array([6200.0]), 4, np.array([slope]), np.ones(1), True)
        return inject(np.random.default_rng(1), frame, conditions, (150, 150), 2.0, 200)[0].read(frame.box)[0]

    noise = with_arcs(1e-4) - with_arcs(0)
    # Neighbours in noise smoothed by σ have a correlation of exp(−1 / 4σ²).
    assert np.corrcoef(noise[1:].ravel(), noise[:-1].ravel())[0, 1] == pytest.approx(np.exp(-1 / 5.76), abs=0.06)


def test_pixels_held_in_memory_are_read_once_and_can_be_written_to():
    pixels, reads = array_pixels(lens_image(), SCALE), []
    held = held_in_memory(replace(pixels, read=lambda box: reads.append(box) or pixels.read(box)), Box(10, 20, 90, 80))
    for box in (Box(30, 40, 60, 50), Box(30, 40, 60, 50), Box(0, 40, 60, 50)):
        values = held.read(box)
        np.testing.assert_array_equal(values, pixels.read(box))
        values += 1
    assert reads == [Box(10, 20, 90, 80), Box(0, 40, 60, 50)]


def test_arcs_go_to_the_redder_galaxies():
    (y, x), places = np.mgrid[:400, :400], [(80, 80), (80, 320), (320, 80), (320, 320)]
    colours = np.array([[10, 60], [60, 40], [50, 50], [15, 80]])
    galaxies = np.stack([np.exp(-np.hypot(x - u, y - v) / 5) for u, v in places])
    image = np.tensordot(colours.T, galaxies, 1) + np.random.default_rng(0).normal(size=(2, 400, 400))
    assert host_galaxies(read_frame(array_pixels(image, 0.2)), 3).round().tolist() == [[320, 320], [80, 80]]


def test_the_realistic_recipe_keeps_to_the_asked_lens_sizes_and_source_magnitudes():
    sky = {"recipe": "realistic", "size_px": 500, "lenses_per_arcmin2": 20, "min_einstein_radius_arcsec": 1.5}
    faint, bright = (scene_of(**sky, source_mag=mag).lenses for mag in (25, 22.5))
    assert min(lens.deflector.einstein_radius for lens in faint + bright) >= 1.5
    fluxes = [np.median([lens.arcs[:, 5].sum() / lens.magnification for lens in each]) for each in (faint, bright)]
    assert 22.5 - 2.5 * np.log10(fluxes) == pytest.approx([25, 22.5], abs=0.8)


def test_each_bands_psf_is_measured_and_injected():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:300, :300]
    places, fwhms = 30 + 60 * np.indices((5, 5)).reshape(2, -1).T + rng.random((25, 2)), np.array([6.0, 3.0, 3.0])
    sources = sum(np.exp(-np.log(16) * ((x - u) ** 2 + (y - v) ** 2) / fwhms[:, None, None] ** 2) for u, v in places)
    image = np.array([40, 100, 0])[:, None, None] * sources + rng.normal(size=sources.shape)
    frame = read_frame(array_pixels(image, 0.2))
    conditions = measured(frame, np.array([4800, 6200, 7600.0]))
    assert conditions.fwhm_px * conditions.blurs[:2] == pytest.approx(fwhms[:2], rel=0.1)
    assert conditions.blurs[2] == 1
    pixels, _ = inject(rng, frame, replace(conditions, shot_noise=np.zeros(3)), (150, 150), 2.0, 40)
    added = pixels.read(pixels.box) - image
    sharpness = added.max(axis=(1, 2)) / added.sum(axis=(1, 2))
    assert sharpness[0] < 0.7 * sharpness[1]


def test_shot_noise_is_measured_from_the_image():
    y, x = np.mgrid[-100:100, -100:100]
    counts = np.random.default_rng(0).poisson(100 + 600 * np.exp(-(x * x + y * y) / 800))[None].astype(np.float32)
    # With a gain of 1 and a sky σ of 10, light of one σ adds a variance of 10, a tenth of the sky's.
    assert shot_noise(read_frame(array_pixels(counts, 0.1)))[0] == pytest.approx(0.1, rel=0.35)


def test_the_printed_luminosity_relation_gives_larger_distant_lenses():
    printed, corrected = (velocity_dispersion(-20, 1.1, as_printed=choice) for choice in (True, False))
    assert (printed / corrected) ** 2 == pytest.approx(10 ** (0.4 * 3 * 2 / 3))
