"""The candidates of a `best_of` node, as their judges and the person see them."""
