"""Simulations with a known answer, which calibration.py runs."""
