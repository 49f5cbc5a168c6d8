"""Metrics, figures and the gallery."""
