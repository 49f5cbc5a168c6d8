"""Both architectures of the detector: weights, labels, training, resuming and scoring."""

from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from scipy.special import expit
from toys import LENS, SCALE, lens_image

from arcsift import models
from arcsift.detect.augmentation import posed_batch
from arcsift.detect.compact import not_outshone
from arcsift.detect.crops import best_of_each_crop, crop_examples, mosaic
from arcsift.detect.detector import Design
from arcsift.detect.examples import Example, Kind, window_examples
from arcsift.detect.filter_network import FilterNetwork, _WrapAngle
from arcsift.detect.learning import train_network
from arcsift.detect.mining import Miner
from arcsift.detect.score_fit import logistic_weights
from arcsift.detect.storage import load_detector, new_detector, save_detector
from arcsift.detect.whole_tile import tile_example, tile_view
from arcsift.errors import InputError
from arcsift.imaging.findings import distinct_candidates
from arcsift.imaging.frame import read_frame
from arcsift.imaging.pixels import array_pixels
from arcsift.imaging.resampling import Square
from arcsift.imaging.tiles import Box
from arcsift.imaging.truth import TrueLens
from arcsift.settings import DetectorSettings
from arcsift.training import Run, device

FRAME = read_frame(array_pixels(lens_image(), SCALE))
BOX = Box(80, 52, 109, 60)
TRUTH = TrueLens(90, 70, 16, 100, BOX, np.full(BOX.shape, 5.0))
Y, X = np.mgrid[-27.5:28, -27.5:28]


def untrained(pretrained, architecture="compact"):
    design = Design(architecture=architecture, stretch="noise", bands=("g", "r", "i"), filter_channels=8)
    return new_detector(design, pretrained / "model.safetensors", 0)


def toy_window(rng, is_arc, angle):
    """A streak that runs round the centre, or away from it, and its pixels."""
    place = (X + 1j * Y) * np.exp(-1j * angle)
    along, across = (15 * np.angle(place), abs(place) - 15) if is_arc else (place.real - 15, place.imag)
    light = 2 * np.exp(-(along**2) / 60 - across**2 / 4)
    return (light + rng.normal(0, 0.3, (3, 56, 56))).astype(np.float32), light > 0.5


def found(pixels):
    frame = read_frame(array_pixels(np.ascontiguousarray(pixels), SCALE))
    return distinct_candidates(load_detector(models.PACKAGED / "detector").detect(frame, frame.box, 0.3))


def test_the_backbone_computes_what_timms_swin_does(pretrained):
    reference = timm.create_model("swin_tiny_patch4_window7_224").eval()
    reference.load_state_dict(load_file(pretrained / "model.safetensors"))
    backbone, image = (
        untrained(pretrained, "paper").networks["mask_rcnn"].network.backbone.cpu(),
        torch.randn(1, 3, 224, 224),
    )
    with torch.no_grad():
        expected = reference.forward_intermediates(image, intermediates_only=True)[2].permute(0, 2, 3, 1)
        ours = backbone(image.flip(1))[2].permute(0, 2, 3, 1)
    torch.testing.assert_close(ours, torch.nn.functional.layer_norm(expected, [384]), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("boxes", "side"), [("extent", 37), ("paper", 50)])
def test_boxes_follow_the_arcs_or_the_paper(boxes, side):
    example = tile_example(FRAME, [TRUTH], DetectorSettings(boxes=boxes))
    np.testing.assert_allclose(example.boxes[0], np.array([90.5, 70.5] * 2) + side / 2 * np.array([-1, -1, 1, 1]))


def test_a_pose_moves_pixels_boxes_and_masks_together():
    example = tile_example(FRAME, [TRUTH], DetectorSettings())
    example.view[0] = np.unpackbits(example.masks[0], axis=-1)
    batch = posed_batch(np.random.default_rng(0), [example] * 12, are_windows=False, with_outlines=True)
    assert len({tuple(boxes[0].round().tolist()) for boxes in batch.boxes}) > 4
    for view, boxes, masks in zip(batch.views.cpu(), batch.boxes, batch.masks):
        np.testing.assert_array_equal(view[0], masks[0])
        x, y = boxes.reshape(2, 2).mean(axis=0).int()
        assert view[2, y, x] > 0.9 * view[2].max()


def crops_of(lens, most_plain):
    """Their first plane is 1 on the lens's arcs, and 0 elsewhere."""
    view, settings = tile_view(FRAME, "noise")[1], DetectorSettings(architecture="paper", crop_px=56)
    view[0] = 0
    view[0, *BOX.slices] = 1
    return crop_examples(np.random.default_rng(0), FRAME, view, [lens], settings, most_plain=most_plain)


def test_crops_laid_in_a_mosaic_keep_their_lenses_under_their_boxes_and_masks():
    rng, (crop,) = np.random.default_rng(0), crops_of(TRUTH, most_plain=0)
    plain = Example(np.zeros_like(crop.view), Kind.MOCK_PLAIN)
    batch = posed_batch(rng, [crop, plain, crop, crop, plain], are_windows=False, with_outlines=True)
    joined = mosaic(batch, 32)
    (picture,), (boxes,), (masks,) = joined.views.cpu(), joined.boxes, joined.masks
    assert picture.shape == (3, 192, 192) and len(boxes) == len(masks) == 3
    np.testing.assert_array_equal(picture[0], masks.sum(axis=0))
    for x, y in boxes.reshape(-1, 2, 2).mean(axis=1).int():
        assert picture[2, y, x] > 0.9 * picture[2].max()
    assert best_of_each_crop(batch, boxes, boxes.new_tensor([5, -1, 7])).tolist() == [5, -1, -1, 7, -1]


@pytest.mark.parametrize(("snr", "is_shown"), [(100, True), (3, False)])
def test_no_crop_shows_arcs_that_are_too_faint_to_label(snr, is_shown):
    crops = crops_of(replace(TRUTH, snr=snr), most_plain=50)
    assert any(crop.view[0].any() for crop in crops) == is_shown
    assert all(crop.view[0].any() == (crop.kind == Kind.MOCK_LENS) for crop in crops)


def test_the_focal_loss_that_stands_in_on_a_gpu_is_mmdetections():
    from mmdet.models.losses import focal_loss

    logits, labels, weights = torch.randn(30, 1), torch.arange(30) % 2, torch.rand(30)
    ours = focal_loss.sigmoid_focal_loss(logits, labels, weights, gamma=2.0, alpha=0.25, reduction="mean", avg_factor=4)
    torch.testing.assert_close(ours, focal_loss.FocalLoss()(logits, labels, weights, avg_factor=4))


def test_mining_draws_the_plain_windows_that_were_taken_for_lenses():
    examples = [Example(np.empty(0), Kind.REAL_PLAIN)] * 100
    miner = Miner(examples, np.where(np.arange(100) < 10, 3.0, -9.0))
    assert np.mean(miner.draw(np.random.default_rng(0), 1000) < 10) > 0.7
    for _ in range(6):
        miner.remember(np.arange(10), torch.full((10,), -9.0))
    assert np.mean(miner.draw(np.random.default_rng(0), 1000) < 10) < 0.15


def test_the_score_recovers_the_weights_that_made_the_labels():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (20_000, 2))
    is_lens = rng.random(len(logits)) < expit(logits @ (0.9, 0.2) - 1)
    np.testing.assert_allclose(logistic_weights(logits, is_lens, np.ones(len(logits))), (0.9, 0.2, -1), atol=0.06)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU sums gradients in no fixed order")
def test_an_interrupted_training_ends_as_an_unbroken_one(tmp_path, pretrained, monkeypatch):
    examples, calls = window_examples(np.random.default_rng(0), FRAME, [TRUTH], DetectorSettings(), most_plain=3), []
    unbroken, broken, resumed = (untrained(pretrained).mask_rcnn for _ in range(3))
    run = Run(8, 1e-3, 0, "test", tmp_path / "state.pt", "key")
    curve = train_network(unbroken, examples, Miner(examples), replace(run, checkpoint=None), batch_size=4)
    monkeypatch.setattr("arcsift.training.CHECKPOINT_EVERY_S", -1)

    def interrupt(*_):
        calls.append(1)
        if len(calls) == 5:
            raise KeyboardInterrupt

    for network in (broken, resumed):
        network.network.backbone.register_forward_hook(interrupt)
    with pytest.raises(KeyboardInterrupt):
        train_network(broken, examples, Miner(examples), run, batch_size=4)
    assert train_network(resumed, examples, Miner(examples), run, batch_size=4) == curve
    assert len(calls) == 5 + 4
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=0, rtol=0)


def test_a_freshly_trained_mask_rcnn_finds_and_outlines_an_arc(pretrained):
    rng, network, examples = np.random.default_rng(0), untrained(pretrained).mask_rcnn, []
    for is_arc in (False, True) * 10:
        view, mask = toy_window(rng, is_arc, 0)
        outline = np.array([[10, 10, 46, 46]], np.float32), np.packbits(mask[None], axis=-1)
        examples.append(Example(view, Kind.MOCK_LENS, *outline) if is_arc else Example(view, Kind.MOCK_PLAIN))
    train_network(network, examples, Miner(examples), Run(130, 1.5e-3, 0, "test"), batch_size=6)
    views, masks = zip(*(toy_window(rng, is_arc, angle) for angle in (1, 2, 4) for is_arc in (False, True)))
    logits = network.invariant_logits(views)
    assert logits[1::2].min() > logits[::2].max()
    with torch.inference_mode():
        (outline,) = network.outlines(torch.from_numpy(views[1][None]).to(device()))
    assert (outline.mask & masks[1]).sum() > 0.4 * (outline.mask | masks[1]).sum()


def test_the_filter_learns_arcs_at_any_angle():
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), FilterNetwork(8).to(device())
    shown = [Example(toy_window(rng, is_arc, 0)[0], Kind(is_arc)) for is_arc in (0, 1) * 10]
    train_network(network, shown, Miner(shown), Run(60, 3e-3, 0, "test"), batch_size=8)
    logits = network.logits([toy_window(rng, is_arc, angle)[0] for angle in (1, 2, 4) for is_arc in (0, 1)])
    assert (logits > 0).tolist() == [False, True] * 3


def test_the_filters_wrapping_has_the_right_gradient():
    assert torch.autograd.gradcheck(_WrapAngle.apply, torch.randn(2, 2, 3, 4, dtype=torch.float64, requires_grad=True))


def test_the_papers_detector_learns_and_needs_its_own_bands(pretrained):
    detector, frame = untrained(pretrained, "paper"), read_frame(FRAME.source, Box(42, 22, 138, 118))
    examples = [tile_example(frame, [TRUTH], DetectorSettings())]
    curve = train_network(
        detector.networks["mask_rcnn"], examples, Miner(examples), Run(4, 1e-4, 0, "test"), batch_size=1
    )
    assert curve[-1]["loss"] < 0.9 * curve[0]["loss"]
    assert all(frame.box.holds(each.x, each.y) for each in detector.detect(frame, frame.box, 0.0))
    with pytest.raises(InputError, match="needs 3 bands"):
        detector.detect(read_frame(array_pixels(lens_image()[:1], SCALE)), FRAME.box, 0.5)


def test_a_model_folder_gives_the_same_scores_whatever_its_training_record_says(tmp_path):
    detector = load_detector(models.PACKAGED / "detector")
    save_detector(replace(detector, training={"detector": {"a_setting_of_another_version": 1}}), tmp_path)
    scores = [
        [each.score for each in model.detect(FRAME, FRAME.box, 0.1)] for model in (detector, load_detector(tmp_path))
    ]
    assert scores[0] == scores[1] != []
    description = yaml.safe_load((tmp_path / "model.yaml").read_text())
    (tmp_path / "model.yaml").write_text(yaml.safe_dump(description | {"format_version": 99}))
    with pytest.raises(InputError, match="newer arcsift"):
        load_detector(tmp_path)


def test_turning_or_mirroring_an_image_keeps_its_score():
    image = lens_image(radius=0.6)
    scores = [found(np.rot90(each, turn, (1, 2)))[0].score for each in (image, image[..., ::-1]) for turn in range(4)]
    assert np.ptp(scores) < 0.05


def test_a_small_lens_beside_a_large_one_is_listed_too():
    shape, large, small = (520, 520), (260, 260), (260 + 10 / SCALE, 260)
    candidates = found(lens_image(shape, large, 7.0) + lens_image(shape, small, 1.0, seed=1))
    assert [min(np.hypot(each.x - x, each.y - y) for each in candidates) < 4 for x, y in (large, small)] == [True] * 2


def test_a_far_better_window_hides_those_in_its_place_but_no_small_lens_in_its_field():
    squares = [Square(x, 0, step, 56) for x, step in ((0, 15), (3, 2), (10, 6), (90, 1))]
    assert not_outshone(squares, np.array([9, 4, 8, 2]), np.arange(4), 1.5).tolist() == [0, 2, 3]


@given(st.lists(st.tuples(st.floats(0, 60), st.sampled_from([1, 2.5, 6]), st.floats(0, 9)), min_size=1, max_size=9))
def test_the_best_window_is_kept_in_any_order(windows):
    squares, logits = [Square(x, 0, step, 56) for x, step, _ in windows], np.array(windows)[:, 2]
    rows = np.arange(len(squares))
    kept, backwards = not_outshone(squares, logits, rows, 1.5), not_outshone(squares[::-1], logits[::-1], rows, 1.5)
    assert logits.argmax() in kept
    assert kept.tolist() == sorted(len(squares) - 1 - backwards)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_gpu_finds_what_a_cpu_does(monkeypatch):
    (on_gpu,) = found(lens_image())
    with monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: False)
        device.cache_clear()
        (on_cpu,) = found(lens_image())
    device.cache_clear()
    assert (on_gpu.x, on_gpu.y) == pytest.approx(LENS, abs=1)
    assert on_gpu.score == pytest.approx(on_cpu.score, abs=0.02)
