"""The user's checkout and the run's branch, and writing accepted changes to them."""
