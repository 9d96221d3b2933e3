"""The ways to fit a model. Each module or package here, but for `base` and `registry`, is one `method`."""
