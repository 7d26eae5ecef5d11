"""What a new server demands of a card."""

from markdown_it import MarkdownIt


def text_of(payload):
    """What a person reads, on a card or in a text."""
    if payload.get("type") == 17:
        return "\n".join(block["text"] for block in payload["card"]["body"])
    return payload.get("content", "")


def is_valid(payload):
    actions = payload["card"].get("actions", [])
    ids = [action.get("id") for action in actions]
    spans = [span for block in MarkdownIt().parse(text_of(payload)) for span in block.children or []]
    urls = [span.attrs[name] for span in spans for name in ("href", "src") if name in span.attrs]
    return (
        payload.get("profile") == "octo/v2"
        and all(ids)
        and len(set(ids)) == len(ids)
        and all(isinstance(action.get("data", {}), dict) for action in actions)
        and all(url.startswith(("http://", "https://")) for url in urls)
    )
