"""What the default arc finder decides without its network: spikes, bridges, and how arcs are counted."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from toys import noise

from arcsift.arcs.bridges import split_at_bridge
from arcsift.arcs.spikes import is_spike_or_trail
from arcsift.arcs.truth import TrueArc, traced
from arcsift.imaging.findings import Arc
from arcsift.imaging.frame import read_frame
from arcsift.imaging.pixels import array_pixels
from arcsift.imaging.tiles import Box

ROWS, COLUMNS = np.mgrid[:400, :400]
PLACES = COLUMNS - 200 + 1j * (ROWS - 200)


def frame_of(light):
    return read_frame(array_pixels((light + noise(400, 400))[None].astype(np.float32), 0.1))


def ridge_along(points):
    points = 200 + 200j + points
    middle, length = points[len(points) // 2], np.abs(np.diff(points)).sum()
    return Arc(middle.real, middle.imag, 0.9, length, 4.0, 1e3, {}, np.column_stack([points.real, points.imag]), (0, 0))


def line(angle, profile):
    turned = PLACES * np.exp(-1j * angle)
    return profile(turned.real) * np.exp(-(turned.imag**2) / 4)


@given(st.floats(0, np.pi), st.sampled_from([2, 3]))
def test_a_spike_is_told_from_an_arc_that_points_at_a_galaxy(angle, lines):
    core = 12000 * np.exp(-abs(PLACES) / 4)
    ridge = ridge_along(np.linspace(50, 130, 9) * np.exp(1j * angle))
    spikes = sum(line(angle + np.pi * n / lines, lambda x: 3000 / (10 + abs(x))) for n in range(lines))
    assert is_spike_or_trail(frame_of(core + spikes), ridge)
    assert not is_spike_or_trail(frame_of(core + line(angle, lambda x: 40 * np.exp(-(((x - 80) / 70) ** 4)))), ridge)


def test_a_broad_spike_is_followed_to_a_saturated_star_beyond_the_tile():
    turned = [PLACES * np.exp(-1j * np.pi * n / 3) for n in range(3)]
    spikes = sum(6000 / (10 + abs(each.real)) * np.exp(-(each.imag**2) / 30) for each in turned)
    whole = frame_of(np.minimum(3e4 * np.exp(-abs(PLACES) / 6) + spikes, 2000))
    tile = read_frame(whole.source, Box(260, 0, 400, 400), whole.calibration)
    assert is_spike_or_trail(tile, ridge_along(np.linspace(110, 180, 9) + 4j))


def test_a_long_straight_line_is_a_trail_and_a_long_curve_is_not():
    frame, along = frame_of(0 * ROWS), np.linspace(-180, 180, 17)
    assert is_spike_or_trail(frame, ridge_along(along))
    assert not is_spike_or_trail(frame, ridge_along(along + 1j * along**2 / (2 * 500)))


@pytest.mark.parametrize(("bridge", "parts"), [(3, 2), (40, 1)])
def test_two_images_are_split_only_at_a_faint_bridge(bridge, parts):
    frame = frame_of(line(0, lambda x: np.where(abs(x) < 30, bridge, 200) * (abs(x) < 100)))
    arcs = split_at_bridge(frame, ridge_along(np.linspace(-100, 100, 9)))
    assert [arc.x for arc in arcs] == pytest.approx([135, 265] if parts == 2 else [200], abs=4)
    assert {arc.score for arc in arcs} == {0.9}


def test_a_ridge_finds_the_arcs_that_it_runs_along_and_not_one_that_it_crosses():
    def true_arc(points):
        return TrueArc(KDTree(np.column_stack([points.real, points.imag]) + 200), 50, 40, 8)

    truth = [true_arc(np.arange(40) + start) for start in (-100, 60)] + [true_arc(1j * np.arange(-20, 20))]
    assert traced([ridge_along(np.linspace(-100, 100, 9))], truth).tolist() == [[True, True, False]]
