"""Reading and editing the user's files: graphs, models, roles, credentials and policy.

`loaded` reads them all, and `freeze` turns that into a run's snapshot.
"""
