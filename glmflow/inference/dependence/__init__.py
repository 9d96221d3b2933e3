"""What is said of dependence in time, in space and on a tree."""
