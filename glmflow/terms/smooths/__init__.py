"""Smooths: their calls and their bases."""
