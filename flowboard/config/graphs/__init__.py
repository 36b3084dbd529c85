"""Graph files, with their inputs and the items of their batches."""
