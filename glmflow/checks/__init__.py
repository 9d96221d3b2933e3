"""Residuals, and one small function for each check."""
