"""One module for each provider API. `llm.client` lists them."""
