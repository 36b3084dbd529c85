"""The pages of the inspector. They read the run's files, so screens build them in a thread."""
