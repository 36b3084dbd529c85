"""From a draft to the report that a person reads."""
