"""Residuals, and one small function for each check. Any module of this package may define a check."""
