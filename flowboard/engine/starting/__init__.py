"""From a request, a diff or an earlier run to a new run."""
