"""Fit, rank and report candidate regression models."""

__version__ = "0.1.0"
