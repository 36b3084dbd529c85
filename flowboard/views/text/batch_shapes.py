"""A warning for a batch whose every item is given all the results of another."""

from collections.abc import Iterable, Iterator

from flowboard.domain.graph.spec import NodeSpec


def shape_warnings(specs: Iterable[NodeSpec]) -> Iterator[list[str]]:
    """Each is a list of lines: what is costly, and the graph that is not."""
    by_id = {spec.id: spec for spec in specs}
    for spec in by_id.values():
        yield from shape_warnings(spec.members)
        if spec.for_each is None or not _gives_inputs_to_a_model(spec):
            continue
        batches = [by_id[need] for need in spec.needs if need in by_id and by_id[need].for_each is not None]
        if batches:
            yield _advice(batches[0], spec)


def _gives_inputs_to_a_model(spec: NodeSpec) -> bool:
    first = (member for member in spec.members if not member.dependencies)
    return spec.traits.uses_model or any(map(_gives_inputs_to_a_model, first))


def _advice(first: NodeSpec, second: NodeSpec) -> list[str]:
    return [
        f"! Each item of '{second.id}' waits for every item of '{first.id}' and is given all their results, "
        "so tokens grow faster than the rows. If an item needs only its own, put both steps in one node:",
        "    - id: each",
        "      for_each: …",
        "      nodes:  # or `use: GRAPH`, and `with` for its inputs",
        f"        - {{id: {first.id}, {_selector(first)}, …}}",
        f"        - {{id: {second.id}, needs: [{first.id}], {_selector(second)}, …}}",
    ]


def _selector(spec: NodeSpec) -> str:
    if spec.role:
        return f"role: {spec.role}"
    return "nodes: …" if spec.nodes else f"{spec.traits.field}: …"
