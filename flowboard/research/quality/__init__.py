"""Quality checks. A new one is a measure in `checks` and a default threshold in `policy`."""
