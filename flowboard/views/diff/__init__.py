"""A change as it is reviewed: its files and lines, their colours, and comments on them."""
