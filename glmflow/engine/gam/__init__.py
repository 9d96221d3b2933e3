"""Smooths, with their smoothness chosen by REML."""
