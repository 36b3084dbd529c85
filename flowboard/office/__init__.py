"""Zipped documents and workbooks, for both batches and research."""
