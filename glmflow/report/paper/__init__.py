"""What goes into a paper: the Methods paragraph, the equation, and tables to paste."""
