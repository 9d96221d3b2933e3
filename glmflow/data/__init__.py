"""Read a table; rename, derive and filter it; find the rows common to all candidates."""
