"""The pure rules: from a state and a command to events, and the automatic transitions."""
