"""Exports a run as a file. `formats` chooses among the other modules."""
