"""What the live board and a replay draw, as lines of styled text."""
