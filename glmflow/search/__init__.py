"""Searches among more subsets than can be listed: branch and bound, a sample of the rest, and stepwise."""
