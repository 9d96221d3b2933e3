"""The reference grid, and the estimated marginal means and contrasts that it gives."""
