"""Named models, grids and subsets; their design matrices; fitting them in shards."""
