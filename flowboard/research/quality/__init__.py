"""Quality checks and the gates that enforce them. To add a check, add one function to `checks`."""
