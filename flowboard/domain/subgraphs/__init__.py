"""Graphs inside graphs: `use`, `nodes` and `repeat`.

Three kinds of node hold others, and do no work themselves. A batch (`for_each`) holds its items, a loop
(`repeat`) its rounds, and a sub-graph its members. An item may be a loop or a sub-graph, and a round is
always a sub-graph, so the member `edit` may have the id `each.row7.2.edit`.
"""
