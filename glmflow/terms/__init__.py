"""Model matrices, random effects and smooths, from the terms of a formula."""
