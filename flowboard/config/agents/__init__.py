"""Outside coding agents: the built-in ones, those of the settings, and which role runs on which."""
