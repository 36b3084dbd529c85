"""Language models as a run freezes them, and the routing from a role to its models."""
