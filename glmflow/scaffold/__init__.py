"""The projects that `glmflow init` writes."""
