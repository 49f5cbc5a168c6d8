"""The Swin Mask R-CNN that detects lens systems."""
