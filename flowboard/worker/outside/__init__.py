"""Runs an attempt on an outside coding agent, over the Agent Client Protocol. Start with `attempt.py`."""
