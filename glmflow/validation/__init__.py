"""Refits that show how far a ranking can be trusted: cross-validation, bootstrap, influence, power."""
