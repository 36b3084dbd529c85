"""The agent loop, in `loop`, and the parts that it calls."""
