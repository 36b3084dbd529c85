"""What a run delivered and changed, and what failed or was not checked."""
