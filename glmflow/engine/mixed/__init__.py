"""Random effects, by Laplace's approximation."""
