"""The two MMDetection configs of the Swin Mask R-CNN."""

from typing import Any

Config = dict[str, Any]


def _coder(*stds: float) -> Config:
    return {"type": "DeltaXYWHBBoxCoder", "target_means": [0.0] * 4, "target_stds": list(stds)}


def _matching(positive_iou: float, negative_iou: float, sampler: Config) -> Config:
    """Which boxes are trained on as lenses, and which as background. Those between the two overlaps are left out."""
    overlaps = {"pos_iou_thr": positive_iou, "neg_iou_thr": negative_iou, "min_pos_iou": negative_iou}
    return {"assigner": {"type": "MaxIoUAssigner", **overlaps}, "sampler": sampler, "pos_weight": -1, "debug": False}


def _random_regions(count: int, lens_share: float, add_truth: bool) -> Config:
    return {"type": "RandomSampler", "num": count, "pos_fraction": lens_share, "add_gt_as_proposals": add_truth}


def _roi_head(
    width: int, strides: list[int], hidden: int, mask_width: int, mask_convs: int, loss_weights: tuple[float, float]
) -> Config:
    """`loss_weights` are the box's and the mask's. They are low, since the class is the hard part."""

    def extractor(size: int) -> Config:
        layer = {"type": "RoIAlign", "output_size": size, "sampling_ratio": 2, "use_torchvision": True}
        return {"type": "SingleRoIExtractor", "roi_layer": layer, "out_channels": width, "featmap_strides": strides}

    return {
        "type": "StandardRoIHead",
        "bbox_roi_extractor": extractor(7),
        "bbox_head": {
            "type": "Shared2FCBBoxHead",
            "in_channels": width,
            "fc_out_channels": hidden,
            "num_classes": 1,
            "bbox_coder": _coder(0.1, 0.1, 0.2, 0.2),
            "loss_cls": {"type": "CrossEntropyLoss"},
            "loss_bbox": {"type": "L1Loss", "loss_weight": loss_weights[0]},
        },
        "mask_roi_extractor": extractor(14),
        "mask_head": {
            "type": "FCNMaskHead",
            "num_convs": mask_convs,
            "in_channels": width,
            "conv_out_channels": mask_width,
            "num_classes": 1,
            "loss_mask": {"type": "CrossEntropyLoss", "use_mask": True, "loss_weight": loss_weights[1]},
        },
    }


def _swin_tiny(channels: int, stages: int) -> Config:
    return {
        "type": "SwinTransformer",
        "in_channels": channels,
        "depths": (2, 2, 6, 2)[:stages],
        "num_heads": (3, 6, 12, 24)[:stages],
        "strides": (4, 2, 2, 2)[:stages],
        "out_indices": tuple(range(stages)),
        "drop_path_rate": 0.0,
    }


def _detections(most: int) -> Config:
    return {
        "score_thr": 0.01,
        "nms": {"type": "nms", "iou_threshold": 0.3},
        "max_per_img": most,
        "mask_thr_binary": 0.5,
    }


def paper_config(channels: int) -> Config:
    """Swin-T, FPN, RPN and RoI heads at MMDetection's stock sizes, for one class.

    The stock rules for sampling boxes suit photographs. Here lenses are small, seldom overlap, and need no exact box,
    so there are fewer proposals, a looser overlap counts as a lens, and the RPN learns from all anchors by focal loss.
    """
    proposals = {"nms_pre": 1000, "max_per_img": 200, "nms": {"type": "nms", "iou_threshold": 0.4}, "min_bbox_size": 0}
    heads = _roi_head(256, [4, 8, 16, 32], hidden=1024, mask_width=256, mask_convs=4, loss_weights=(0.1, 0.3))
    rare_lenses = {"type": "Normal", "name": "rpn_cls", "std": 0.01, "bias_prob": 0.01}
    return {
        "type": "MaskRCNN",
        "backbone": _swin_tiny(channels, stages=4),
        "neck": {"type": "FPN", "in_channels": [96, 192, 384, 768], "out_channels": 256, "num_outs": 5},
        "rpn_head": {
            "type": "RPNHead",
            "in_channels": 256,
            "feat_channels": 256,
            "anchor_generator": {
                "type": "AnchorGenerator",
                "scales": [3, 6, 12],
                "ratios": [1.0],
                "strides": [4, 8, 16, 32, 64],
            },
            "bbox_coder": _coder(1, 1, 1, 1),
            "loss_cls": {"type": "FocalLoss", "use_sigmoid": True},
            "loss_bbox": {"type": "L1Loss", "loss_weight": 0.25},
            "init_cfg": {"type": "Normal", "layer": "Conv2d", "std": 0.01, "override": rare_lenses},
        },
        "roi_head": heads | {"type": "FewMasksRoIHead"},
        "train_cfg": {
            "rpn": _matching(0.5, 0.3, {"type": "PseudoSampler"}) | {"allowed_border": -1},
            "rpn_proposal": proposals | {"max_per_img": 180},
            "rcnn": _matching(0.4, 0.1, _random_regions(96, 0.4, add_truth=True)) | {"mask_size": 28},
        },
        "test_cfg": {"rpn": proposals, "rcnn": _detections(100)},
    }


def compact_config(channels: int) -> Config:
    """The first two stages of Swin-T with small heads, and one proposal per window."""
    one_region = _random_regions(1, 1.0, add_truth=False)
    return {
        "type": "MaskRCNN",
        "backbone": _swin_tiny(channels, stages=2),
        "neck": {"type": "FPN", "in_channels": [96, 192], "out_channels": 48, "num_outs": 2},
        "rpn_head": {"type": "CentredProposalHead", "in_channels": 48, "hidden": 128},
        "roi_head": _roi_head(48, [4], hidden=128, mask_width=24, mask_convs=2, loss_weights=(0.04, 1.0)),
        "train_cfg": {"rpn": None, "rcnn": _matching(1e-6, 1e-6, one_region) | {"mask_size": 28}},
        "test_cfg": {"rpn": {}, "rcnn": _detections(1) | {"score_thr": 0.0}},
    }
