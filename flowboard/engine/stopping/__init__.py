"""Finding and stopping runs, and an engine that must stop itself."""
