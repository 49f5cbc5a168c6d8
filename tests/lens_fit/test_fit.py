"""Lens models of images whose lens is known."""

import numpy as np
import pytest
from astropy.cosmology import Planck18
from astropy.io import fits
from astropy.modeling.models import Sersic1D
from astropy.table import Table
from lenstronomy.Cosmo.lens_cosmo import LensCosmo
from lenstronomy.SimulationAPI.sim_api import SimAPI
from PIL import Image
from scipy.integrate import quad
from toys import LENS, SCALE, lens_image, run, save, tan_wcs

import arcsift
from arcsift.cli import main
from arcsift.inputs.astrometry import compasses
from arcsift.lens_fit.components import Mass
from arcsift.lens_fit.measures import image_count
from arcsift.lens_fit.photometry import SERSIC_INDICES, WIDTHS, sersic_shares
from arcsift.tasks.fit.one_lens import enclosed_mass

CAMERA = {
    "pixel_scale": 0.06, "exposure_time": 2000, "magnitude_zero_point": 26, "read_noise": 4, "ccd_gain": 1,
    "sky_brightness": 22, "seeing": 0.14, "psf_type": "GAUSSIAN", "data_count_unit": "e-",
}  # fmt: skip


def lenstronomy_image(source_mag):
    """A lens that none of arcsift's own code has drawn: Einstein radius 1.1″, axis ratio 0.74 along x."""
    models = {
        "lens_model_list": ["SIE"],
        "lens_light_model_list": ["SERSIC_ELLIPSE"],
        "source_light_model_list": ["SERSIC"],
    }
    camera, centre = SimAPI(121, CAMERA, models), {"center_x": 0, "center_y": 0}
    galaxy, source, _ = camera.magnitude2amplitude(
        [{"magnitude": 19, "R_sersic": 0.8, "n_sersic": 4, "e1": 0.12, "e2": 0} | centre],
        [{"magnitude": source_mag, "R_sersic": 0.12, "n_sersic": 1, "center_x": 0.04, "center_y": 0.03}],
    )
    model = camera.image_model_class({"supersampling_factor": 3})
    mass = [{"theta_E": 1.1, "e1": 0.15, "e2": 0} | centre]
    clean, arcs = model.image(mass, source, galaxy), model.source_surface_brightness(source, mass)
    return clean + np.random.default_rng(0).normal(size=clean.shape) * camera.estimate_noise(clean), arcs.sum()


def test_a_lens_drawn_by_lenstronomy_is_measured(tmp_path):
    image, arc_flux = lenstronomy_image(23.5)
    y, x = np.mgrid[-10:11, -10:11]
    save(tmp_path / "a_psf.fits", np.exp(-(x**2 + y**2) / (2 * (0.14 / 0.06 / 2.355) ** 2)))
    (model,) = arcsift.fit(save(tmp_path / "a.fits", image, PIXSCALE=0.06, MAGZERO=26, FILTER="i"))
    assert (model["status"], model["psf"], model["images"]) == ("ok", "file", 4)
    assert abs(model["einstein_radius_arcsec"] - 1.1) < 2 * model["einstein_radius_error_arcsec"] < 0.08
    assert model["axis_ratio"] == pytest.approx(0.74, abs=0.07) and abs(model["angle"] - 90) > 80
    assert model["magnification"] == pytest.approx(arc_flux / 10 ** (0.4 * 2.5), rel=0.3)
    assert (model["lens_mag_i"], model["arc_mag_i"]) == pytest.approx((19, 26 - 2.5 * np.log10(arc_flux)), abs=0.15)


def test_a_galaxy_without_arcs_gets_no_radius():
    (model,) = arcsift.fit(lenstronomy_image(40)[0], pixel_scale=0.06)
    assert model["status"] == "unconstrained" and model["einstein_radius_arcsec"] is np.ma.masked


def test_the_command_models_a_search_goes_on_past_a_lost_image_and_exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n, name in enumerate(("a, b.fits", "lost.fits")):
        save(tmp_path / "in" / name, lens_image(seed=n), tan_wcs(centre=(150, n)), BANDS="gri")
    (tmp_path / "known.csv").write_text(f'image,x,y,z_lens,z_source\n"a, b.fits",{LENS[0]},{LENS[1]},0.4,2\n')
    run("in", "out", known="known.csv", finder="detector")
    (tmp_path / "in/lost.fits").unlink()
    monkeypatch.chdir(tmp_path / "out")
    assert main(["fit", ".", "--export", "--cores", "1"]) == 0
    lost, model = sorted(Table.read("lens_models.ecsv"), key=lambda row: row["status"])
    assert lost["status"] == "failed" and "no longer there" in lost["message"]
    assert model["einstein_radius_arcsec"] == pytest.approx(1.2, rel=0.03)
    assert model["enclosed_mass"] == pytest.approx(enclosed_mass(1.2, 0.4, 2), rel=0.06)
    assert f"Einstein radius {model['einstein_radius_arcsec']:.2f}" in (tmp_path / "out/report.html").read_text()
    exported = tmp_path / "out" / model["panel"].removesuffix(".png") / "r"
    data, noise_map = (fits.getdata(exported / f"{name}.fits") for name in ("data", "noise_map"))
    assert np.std((data / noise_map)[:6, :6]) == pytest.approx(1, abs=0.35)
    assert fits.getheader(exported / "data.fits")["PIXSCALE"] == pytest.approx(SCALE)


def test_only_candidates_graded_a_or_b_are_drawn_when_asked(tmp_path, capsys):
    path = save(tmp_path / "a.fits", np.concatenate([lens_image(), lens_image(seed=1)], axis=2), tan_wcs())
    out = str(tmp_path / "out")
    candidates = run(path, out, finder="detector")["candidates"]
    assert main(["report", out, "--mosaic", "--graded"]) == 2 and "no grades" in capsys.readouterr().err
    Table({"ra": candidates["ra"], "dec": candidates["dec"], "grade": ["N", "B"]}).write(tmp_path / "out/grades.csv")
    assert main(["report", out, "--mosaic", "--graded"]) == 0
    assert list(Table.read(tmp_path / "out/candidates.ecsv")["grade"]) == ["N", "B"]
    assert Image.open(tmp_path / "out/mosaic.png").size == (290, 290) and (tmp_path / "out/mosaic.pdf").exists()


def test_the_enclosed_mass_is_lenstronomys():
    assert enclosed_mass(1.3, 0.3, 1.7) == pytest.approx(LensCosmo(0.3, 1.7, Planck18).mass_in_theta_E(1.3), rel=1e-3)


@pytest.mark.parametrize(("offset", "images"), [(0.3, 4), (5, 2), (14, 1)])
def test_images_are_counted(offset, images):
    values = np.array([0, 0, np.log(10), 0.15, 0, 0, 0])
    assert image_count(Mass(values, values, values), np.array([offset, 0.1])) == images


@pytest.mark.parametrize("turn", [0.0, 0.7, -2.0])
def test_position_angles_are_astropys(turn):
    wcs = tan_wcs(angle=turn)
    expected = wcs.pixel_to_world(5, 5).position_angle(wcs.pixel_to_world(5 + np.cos(0.5), 5 + np.sin(0.5))).deg % 180
    assert compasses(wcs, [5], [5])[0].position_angle(np.degrees(0.5)) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("index", SERSIC_INDICES)
def test_the_gaussians_of_a_sersic_profile_give_astropys(index):
    radii = np.geomspace(0.2, 4, 12)
    profile = Sersic1D(amplitude=1, r_eff=1, n=index)
    total = quad(lambda radius: 2 * np.pi * radius * profile(radius), 0, np.inf)[0]
    gaussians = np.exp(-0.5 * (radii[:, None] / WIDTHS) ** 2) / (2 * np.pi * WIDTHS**2)
    np.testing.assert_allclose(gaussians @ sersic_shares(index), profile(radii) / total, rtol=0.03, atol=3e-5)
