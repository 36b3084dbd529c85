"""The screen on which a change is reviewed."""
