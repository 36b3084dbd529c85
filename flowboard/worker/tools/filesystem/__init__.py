"""The tools that list, search, read and change files."""
