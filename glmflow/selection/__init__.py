"""Criteria, sets, nesting, tests and averaging."""
