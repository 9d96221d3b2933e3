"""The numbers behind the figures of residuals and of the data. Large data are thinned or binned."""
