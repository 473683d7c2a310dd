"""Reads the dump of dumped.c by the file's own description of its fields, and checks its graph."""

import json
import sys
from dataclasses import dataclass, field


@dataclass(eq=False)
class Node:
    kind: str
    name: str
    size: int
    edges: list[tuple[str, str | int, "Node"]] = field(default_factory=list, repr=False)

    def targets(self, name: str | int, kind: str = "property") -> list["Node"]:
        return [to for each_kind, each_name, to in self.edges if (each_kind, each_name) == (kind, name)]

    def only(self, name: str | int, kind: str = "property") -> "Node":
        (target,) = self.targets(name, kind)
        return target


def rows(numbers: list[int], fields: list[str], count: int) -> list[dict[str, int]]:
    assert len(numbers) == count * len(fields)
    return [dict(zip(fields, numbers[at:at + len(fields)])) for at in range(0, len(numbers), len(fields))]


def load(path: str) -> list[Node]:
    with open(path, encoding="utf-8") as file:
        dump = json.load(file)
    head, strings = dump["snapshot"], dump["strings"]
    meta = head["meta"]
    assert head["lull_format_version"] == 1
    node_rows = rows(dump["nodes"], meta["node_fields"], head["node_count"])
    assert len({row["id"] for row in node_rows}) == len(node_rows)
    assert sum(row["edge_count"] for row in node_rows) == head["edge_count"]
    nodes = [Node(meta["node_types"][0][row["type"]], strings[row["name"]], row["self_size"]) for row in node_rows]
    edges = iter(rows(dump["edges"], meta["edge_fields"], head["edge_count"]))
    for node, row in zip(nodes, node_rows):
        for _ in range(row["edge_count"]):
            edge = next(edges)
            kind = meta["edge_types"][0][edge["type"]]
            index, rest = divmod(edge["to_node"], len(meta["node_fields"]))
            assert rest == 0
            name = edge["name_or_index"]
            node.edges.append((kind, name if kind == "element" else strings[name], nodes[index]))
    return nodes


def reachable(start: Node) -> set[Node]:
    seen, waiting = {start}, [start]
    while waiting:
        for kind, _, target in waiting.pop().edges:
            if kind != "weak" and target not in seen:
                seen.add(target)
                waiting.append(target)
    return seen


def check(nodes: list[Node]) -> None:
    assert len(reachable(nodes[0])) == len(nodes)
    groups = {to.name: to for _, _, to in nodes[0].edges}
    assert '(stack of thread "a "b"\\\n\ufffd\u00e9")' in groups, list(groups)
    assert len(reachable(groups["(pins)"])) == 1 + 2
    registry = groups["(handles)"].only(0, "element")
    assert (registry.name, registry.size) == ("registry", 88)
    items = reachable(registry.only("items").only(99999, "element"))
    assert len(items) == 30000 and {(item.name, item.size) for item in items} == {("item", 32)}
    named = registry.only("value")
    assert [(name.kind, name.name) for name in named.targets("names")] == [
        ("string", 'say "gr\u00fc\u00df"\n</script>'), ("object", "bytes")]
    assert registry.only("weak").only("(weak)", "weak") is named
    assert registry.only("notes").only("(weak)", "weak") is named
    assert named.only("(value in a weak map)").name == "x" * 80
    assert 1000000 < registry.only("buffer").size < 1000100
    (plain,) = {to for _, _, to in groups["(globals)"].edges if to.name == "lull_malloc/32"}
    assert (plain.size, plain.only(1, "element").name, plain.only(2, "element").name) == (32, "some plain text", "item")
    own = groups['(thread-locals of thread "a "b"\\\n\ufffd\u00e9")']
    assert ("lull_malloc", 20480) in {(to.name, to.size) for _, _, to in own.edges}


check(load(sys.argv[1]))
