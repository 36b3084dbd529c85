"""Reads replies as models really write them: leaked reasoning, calls written as text, and loose JSON.

Every pattern here runs on text that a page or a file can steer, so each takes linear time.
"""
