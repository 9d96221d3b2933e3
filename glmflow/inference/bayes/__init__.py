"""What is said of a posterior."""
