"""A fitted candidate, its uncertainty, and the study that it belongs to."""
