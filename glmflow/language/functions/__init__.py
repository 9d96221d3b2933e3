"""The fixed table of functions and operators that an expression may use."""
