"""Strikes real engines with seeded faults, and judges them by a mock's records and the process table."""
