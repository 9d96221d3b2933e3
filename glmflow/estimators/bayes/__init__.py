"""Sampling a posterior of the engine's own log density."""
