"""A task's rules, from Markdown."""

from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

# Without raw HTML, every tag is one that the parser wrote, and it refuses links such as javascript:.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")


def render_rules(text: str) -> SafeString:
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.tag == "h1":  # The page has one already.
            token.tag = "h2"
    return mark_safe(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
