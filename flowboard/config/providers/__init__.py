"""Model providers and their keys. A provider that needs only a key is one row in `builtin`."""
