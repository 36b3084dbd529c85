"""Whether a figure is said of what its source says it of, and at the same rate."""
