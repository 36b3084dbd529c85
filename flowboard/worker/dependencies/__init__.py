"""Gives a copy of the project the installed dependencies that git does not track."""
