"""One module for each kind of node. `domain.executors` lists them."""
