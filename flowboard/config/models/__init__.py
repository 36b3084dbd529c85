"""Which models exist, and which of them each role gets."""
