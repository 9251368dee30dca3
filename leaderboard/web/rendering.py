"""The kinds of answer that views share."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe
from django_htmx.http import HttpResponseClientRedirect
from markdown_it import MarkdownIt

from leaderboard.boards.compare import ComparisonReport
from leaderboard.boards.report import Report
from leaderboard.catalog.models import Task
from leaderboard.common.downloads import attachment_headers, send
from leaderboard.common.errors import InvalidError, blaming
from leaderboard.common.files import Download, table_download
from leaderboard.export.visiting import ExportRequest
from leaderboard.web.navigation import navigation
from rankboard.metrics.model.conventions import check_choice
from rankboard.tables.exports import DIGITS, USUAL_DIGITS, LatexChoices, check_format, export, is_large
from rankboard.tables.table import sort_table


def render_page(request: HttpRequest, template: str, context: Mapping[str, Any], status: int = 200) -> HttpResponse:
    """Renders a page of the task or dataset that `context` has, with its tabs and links."""
    return render(request, template, {**navigation(request, context), **context}, status=status)


def render_report(request: HttpRequest, template: str, report: Report | None, **context: Any) -> HttpResponseBase:
    """A page or, with `format` in the URL, an export of the table that `table` names, or else of the first."""
    if isinstance(request, ExportRequest):
        request.report = report
    if not (format_name := request.GET.get("format")):
        shared = {
            "report": report,
            "board": getattr(report, "board", None),
            "exported_tables": [t for t in report.tables.values() if t.has_rows] if report and report.subject else [],
        }
        return render_page(request, template, shared | context)
    if not report or not report.subject or not (tables := report.tables):
        raise InvalidError("This page has no table to export yet.", field="format")
    with blaming("table"):
        name = check_choice("table", request.GET.get("table") or next(iter(tables)), tuple(tables))
    table = sort_table(report.exported(name), request.GET).table
    with blaming("format"):
        ending = check_format(format_name)
    with blaming("digits"):
        digits = check_choice("number of digits", request.GET.get("digits") or str(USUAL_DIGITS), DIGITS)
    with blaming("column"):
        columns = list(filter(None, request.GET.getlist("column")))
        latex_choices = LatexChoices(columns, int(digits), marks_only=request.GET.get("marks_only") == "true")
        blocks = export(table, report.subject, ending, latex_choices)
    download = table_download(report.subject, table.name, ending, blocks)
    return send(download) if is_large(table) else HttpResponse(download.blocks, headers=attachment_headers(download))


def confirm_deletion(request: HttpRequest, task: Task | None, what: str, loss: str, back: str) -> HttpResponse:
    return confirmation_page(request, task, f"Delete {what}?", loss, "Delete", back)


def confirmation_page(
    request: HttpRequest,
    task: Task | None,
    question: str,
    effect: str,
    button: str,
    back: str,
    sent: Iterable[tuple[str, object]] = (),
) -> HttpResponse:
    """`sent` are the names and values that the button posts."""
    context = {"task": task, "question": question, "effect": effect, "button": button, "back": back, "sent": sent}
    return render(request, "confirm.html", context)


def _is_scripted(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def whole_page_redirect(request: HttpRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if _is_scripted(request) else redirect(url)


def upload_page(request: HttpRequest, template: str, form: BaseForm, **context: object) -> HttpResponse:
    """A scripted upload gets the errors alone, so that the browser keeps the files that were chosen."""
    if _is_scripted(request):
        return render(request, "forms/refused_upload.html", {"form": form, **context})
    return render_page(request, template, {"form": form, **context})


# Without raw HTML, every tag is one that the parser wrote, and it refuses links such as javascript:.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")


def render_rules(text: str) -> SafeString:
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.tag == "h1":  # The page has one already.
            token.tag = "h2"
    return mark_safe(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


_STYLE_SHEETS = [Path(__file__).parent / "static/rankboard" / name for name in ("site.css", "forest.css")]


@cache
def _styles() -> SafeString:
    return SafeString(f"<style>{''.join(path.read_text('utf-8') for path in _STYLE_SHEETS)}</style>")


def saved_report(report: ComparisonReport) -> Download:
    assert report.subject
    text = render_to_string("boards/report.html", {"report": report, "styles": _styles()})
    name = f"{report.subject.file_stem}-{report.a.link.run}-against-{report.b.link.run}.html"
    return Download(name, [text.lstrip()], "text/html; charset=utf-8")
