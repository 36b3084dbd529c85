"""Role files, with the skills and context files that they name."""
