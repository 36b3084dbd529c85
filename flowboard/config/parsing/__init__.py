"""Readers for the formats that people write: YAML, JSON, front matter, tables and globs."""
