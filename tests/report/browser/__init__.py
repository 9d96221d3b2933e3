"""A package, so that the browser closes before other tests start event loops of their own."""
