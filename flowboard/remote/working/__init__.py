"""The worker's end: it vets a job, gets the project, and does the work as an engine would."""
