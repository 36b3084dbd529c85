"""Many runs at once, for home and the command line."""
