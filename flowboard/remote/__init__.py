"""Attempts on other machines, through Temporal. Only `temporal/` imports its SDK."""
