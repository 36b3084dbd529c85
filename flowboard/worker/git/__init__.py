"""Worktrees for nodes that write, and applying their changes to the project."""
