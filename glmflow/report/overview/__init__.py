"""One page for all the groups or responses of a spec."""
