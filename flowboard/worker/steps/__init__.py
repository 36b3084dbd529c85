"""Built-in steps: work that flowboard does itself, with no model. `executors.step` lists them."""
