"""What a fitted model says: estimates, limits and predictions."""
