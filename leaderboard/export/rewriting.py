"""Makes a page of the site into one that works as a file: its links are relative, and it has no dead control."""

import json
import posixpath
import re
from collections.abc import Callable

from django.conf import settings
from lxml import html
from lxml.html import HtmlElement

Locate = Callable[[str], str | None]  # From a link on the site to the file that it leads to, if there is one.

_OUTSIDE = re.compile(r"(https?|mailto):", re.IGNORECASE)
_NAMES_A_THING = re.compile(r"/runs/\d+/(\?.*)?|/(benchmarks|tasks)/[\w-]+/([\w-]+/)?|.*/query/.*")


def _has_class(*names: str) -> str:
    return " or ".join(f"contains(concat(' ', @class, ' '), ' {name} ')" for name in names)


def parse(page: bytes) -> HtmlElement:
    """Returns the page without its forms, its polling and the buttons that need a server."""
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
    root = html.document_fromstring(page, parser)
    for control in root.xpath("//form | //*[@form]"):
        control.drop_tree()
    for element in root.xpath("//*[@hx-get]"):
        for name in [name for name in element.attrib if name.startswith("hx-")]:
            del element.attrib[name]
    return root


def links(root: HtmlElement) -> list[HtmlElement]:
    return [link for link in root.iterfind(".//a[@href]") if not link.get("href").startswith("#")]


def assets(root: HtmlElement) -> list[tuple[HtmlElement, str]]:
    """The elements that load a static file, each with the attribute that names it."""
    return [(found.getparent(), found.attrname) for found in root.xpath("//link/@href | //script/@src | //img/@src")]


def asset_file(address: str) -> str:
    return f"static/{address.removeprefix(settings.STATIC_URL)}"


def rewrite(root: HtmlElement, file: str, locate: Locate, *, has_choices: bool) -> bytes:
    """`has_choices` says that the page is not the usual view, so that its switches have to say which it is."""

    def relative(target: str) -> str:
        return posixpath.relpath(f"/{target}", posixpath.dirname(f"/{file}"))

    def relink(address: str) -> str | None:
        address, sign, fragment = address.partition("#")
        return relative(target) + sign + fragment if (target := locate(address)) else None

    for element, name in assets(root):
        element.set(name, relative(asset_file(element.get(name))))
    for link in links(root):
        if _OUTSIDE.match(link.get("href")):
            link.set("rel", "nofollow noreferrer")
        elif link.get("aria-current") == "page":
            link.set("href", relative(file))
        elif target := relink(link.get("href")):
            link.set("href", target)
        else:
            _unlink(link)
    _relink_charts(root, relink)
    _drop_empty_controls(root, has_choices)
    return html.tostring(root, encoding="utf-8", doctype="<!DOCTYPE html>")


def _unlink(link: HtmlElement) -> None:
    """A name stays as text. An offer to do something goes, together with the sentence that makes it."""
    if next(link.iterancestors("table"), None) is not None or link.xpath(f"ancestor::*[{_has_class('prose')}]"):
        link.drop_tag()
    elif link.xpath("ancestor::header"):
        del link.attrib["href"]  # It keeps its place in the trail.
    elif link.xpath("parent::nav"):
        link.drop_tree()
    elif _NAMES_A_THING.fullmatch(link.get("href")):
        link.drop_tag()
    else:
        _drop_sentence(link)


def _drop_sentence(link: HtmlElement) -> None:
    parent, before = link.getparent(), link.getprevious()
    start = parent.text if before is None else before.tail
    earlier_sentences = "".join(re.findall(r"(?s)^.*[.?!]\s", start or ""))
    if before is None:
        parent.text = earlier_sentences
    else:
        before.tail = earlier_sentences
    if not re.match(r"\s+[A-Z]", link.tail or ""):  # Or else the link ends its sentence.
        link.tail = re.sub(r"^[^.]*\.?", "", link.tail or "")
    link.drop_tree()


def _relink_charts(root: HtmlElement, relink: Callable[[str], str | None]) -> None:
    """A click on a point opens a run or a query, whose pages an export does not have."""
    for script in root.iterfind(".//script[@id='chart-data']"):
        data = json.loads(script.text)
        data.pop("url", None)
        if "links" in data:
            data["links"] = list(map(relink, data["links"]))
        script.text = json.dumps(data).replace("<", r"\u003C")
        if not any(data.get("links", ())):
            _drop_offers_to_click(root)


def _drop_offers_to_click(root: HtmlElement) -> None:
    offer = re.compile(r" ?Click[^.]* open[^.]*\.")
    for figure in root.find_class("chart"):
        plot, caption = figure.find("div"), figure.find("figcaption/span")
        plot.set("aria-label", offer.sub("", plot.get("aria-label")))
        caption.text = offer.sub("", caption.text or "")


def _drop_empty_controls(root: HtmlElement, has_choices: bool) -> None:
    leads_nowhere = "not(.//a[not(@aria-current)])"
    useless = [
        f"//details[{_has_class('panel')}][{leads_nowhere}]",
        f"//nav[{_has_class('tabs', 'subtabs')}][{leads_nowhere}]",
        f"//nav[{_has_class('switch')}][{'not(a)' if has_choices else leads_nowhere}]",
        f"//*[self::p or self::div[{_has_class('controls')}]][not(*)][not(normalize-space())]",
    ]
    for path in useless:
        for element in root.xpath(path):
            element.drop_tree()
