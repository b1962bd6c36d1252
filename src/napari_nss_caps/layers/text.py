"""Users' text on its way to a label of napari's."""


def plain(text: str) -> str:
    """Keep Qt from rendering `text` as HTML, by an invisible joiner in each would-be tag."""
    return text.replace("<", "<\N{WORD JOINER}").replace("&lt;", "&\N{WORD JOINER}lt;")
