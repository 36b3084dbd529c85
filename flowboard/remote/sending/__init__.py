"""The engine's end: it sends work to a queue, and answers the worker that takes it."""
