"""Nodes: their fields (`spec`), the parser derived from those, their ids, items and text templates."""
