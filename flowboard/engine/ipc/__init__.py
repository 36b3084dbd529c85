"""Reaching a run from another process: through its engine's socket, or by taking its lock."""
