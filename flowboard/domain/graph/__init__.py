"""What a node is, how one is read from plain data, and the templates in its text."""
