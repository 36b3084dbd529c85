"""What happens to a key between the terminal and a screen."""
