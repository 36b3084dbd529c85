"""A run as a file to hand on. `formats` chooses among the other modules."""
