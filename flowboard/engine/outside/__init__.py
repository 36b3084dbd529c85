"""The engine's side of outside coding agents."""
