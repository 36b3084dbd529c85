"""Finding, fetching, indexing and saving the texts that research quotes."""
