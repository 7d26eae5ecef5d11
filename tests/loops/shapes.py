"""Short ways to write a definition."""


def ref(path, **more):
    return {"kind": "ref", "path": path, **more}


def fixed(value):
    return {"kind": "literal", "value": value}


def text(words, **more):
    return {"kind": "template", "text": words, **more}


def drawn(edges, inputs=({"name": "text"},), **nodes):
    """`edges` reads "start>a a.true>b". The nodes `start` and `end` need not be given."""
    nodes = {"start": {"kind": "input"}, **nodes}
    nodes.setdefault("end", {"kind": "return", "value": fixed("done")})
    ends = [edge.split(">") for edge in edges.split()]
    return {
        "inputs": list(inputs),
        "nodes": [{"id": name, **node} for name, node in nodes.items()],
        "edges": [
            {"source": source.partition(".")[0], "port": source.partition(".")[2] or "next", "target": target}
            for source, target in ends
        ],
    }


def asking(**settings):
    return drawn("start>ask ask>end", ask={"kind": "inference", "prompt": text("Hi"), "settings": settings})


ECHO = drawn("start>end", end={"kind": "return", "value": ref("inputs.text")})
REVIEWED = drawn(
    "start>check check.approved>end check.rejected>no",
    check={"kind": "review", "message": text("Send {{inputs.text}}?")},
    no={"kind": "fail", "message": text("Rejected")},
    end={"kind": "return", "value": text("Sent {{inputs.text}}")},
)
