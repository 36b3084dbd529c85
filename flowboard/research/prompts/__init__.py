"""What research adds to the prompts of its agents."""
