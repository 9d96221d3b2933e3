"""The tables and provenance, and writing them safely."""
