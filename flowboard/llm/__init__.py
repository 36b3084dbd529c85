"""Model requests: sends a transcript to a model, and returns its streamed reply or a typed failure."""
