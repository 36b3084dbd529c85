"""Runs one attempt of one node: the agent loop and its tools, commands, and built-in steps."""
