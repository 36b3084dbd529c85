"""Follow-ups: checking one, logging it, and keeping the result of each turn."""
