"""What is said of random effects."""
