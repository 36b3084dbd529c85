"""One module for each wire protocol that providers speak. `llm.client` lists them."""
