"""Turning files into text, with the places to cite and a list of what could not be read."""
