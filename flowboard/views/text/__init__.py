"""Plain text for a terminal or a model."""
