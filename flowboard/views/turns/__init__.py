"""A run that was followed up, as a conversation."""
