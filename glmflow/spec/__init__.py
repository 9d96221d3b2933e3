"""The YAML spec: its keys, read with their line numbers."""
