"""All that uses Temporal's SDK, which is an extra. Import it late."""
