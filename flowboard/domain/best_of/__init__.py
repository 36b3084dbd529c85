"""`best_of`: candidates do a node's task side by side, and the winner's result becomes the node's.

A candidate is a node that can never be accepted. So only the node itself ever has a change to apply, or a
result to hand on, and the ordinary rules for one result hold for it.
"""
