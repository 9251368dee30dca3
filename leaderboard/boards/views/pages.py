"""What the pages under a dataset share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRefresh

from leaderboard.boards.activity import rescoring
from leaderboard.boards.entries import Entry, scored_entries
from leaderboard.boards.exports import Subject, export
from leaderboard.boards.presenting import Presented
from leaderboard.boards.scope import Scope
from leaderboard.boards.tables import Table
from leaderboard.catalog.selectors import get_dataset, get_key
from metrics.model.conventions import check_choice
from metrics.model.notes import refusal


@dataclass(frozen=True)
class Page:
    """What a view has worked out. It can become HTML, an export of one table, or an answer of the API."""

    name: str
    subject: Subject | None  # None where there are no scores to show.
    context: dict[str, Any]
    folder: str = "boards"  # Of its template.

    @property
    def tables(self) -> dict[str, Table]:
        values = [*self.context.values(), *self.context.get("tables", ())]
        return {shown.table.name: shown.table for shown in values if isinstance(shown, Presented)}

    def response(self, request: HttpRequest) -> HttpResponse:
        """With `format` in the URL, the table named by `table`, or else the first."""
        tables = self.tables
        if format_name := request.GET.get("format"):
            if not tables or not self.subject:
                raise refusal("failure", reason="this page has no table to export yet.")
            chosen = check_choice("table", request.GET.get("table") or next(iter(tables)), tuple(tables))
            return export(tables[chosen], self.subject, format_name)
        shared: dict[str, Any] = {"subject": self.subject, "tab": self.name}
        if (scope := self.context.get("scope")) and "activity" not in self.context and scope.is_current:
            shared["activity"] = rescoring(scope.dataset, request.user)
        return render(request, f"{self.folder}/{self.name}.html", shared | self.context)


ScoredView = Callable[[HttpRequest, Scope], Page | HttpResponseBase]


def scored_page(view: ScoredView) -> Callable[..., HttpResponseBase]:
    """Until a dataset has been read, its own page, which shows how that is going, stands in for the others."""

    @wraps(view)
    def page(request: HttpRequest, task: str, dataset: str, version: str = "") -> HttpResponseBase:
        current = get_dataset(request.user, task, dataset)
        if current.shown_key is None:
            return redirect(current.url("dataset"))
        key = get_key(current, version) if version else None
        scope = Scope.of(current, request.GET.get("threshold"), key, request.user)
        if request.headers.get("Rankboard-Key") not in (None, str(scope.key.id)):
            return HttpResponseClientRefresh()  # New scores must not be polled into a page about the old settings.
        result = view(request, scope)
        return result.response(request) if isinstance(result, Page) else result

    return page


def page_of(name: str, scope: Scope, **context: Any) -> Page:
    return Page(name, scope.subject, {"scope": scope, "dataset": scope.dataset} | context)


def run_numbers(request: HttpRequest, name: str) -> list[int]:
    """From `runs=1&runs=2` or `runs=1,2`."""
    words = [word.strip() for value in request.GET.getlist(name) for word in value.split(",") if word.strip()]
    if wrong := [word for word in words if not word.isdecimal() or len(word) > 18]:
        raise refusal("failure", reason=f'"{wrong[0]}" is not the number of a run.')
    return list(dict.fromkeys(map(int, words)))


def named_entries(scope: Scope, runs: Sequence[int], most: int) -> list[Entry]:
    if len(runs) > most:
        raise refusal("failure", reason=f"choose at most {most} runs.")
    found = {entry.run: entry for entry in scored_entries(scope, runs=runs)}
    if absent := [run for run in runs if run not in found]:
        raise refusal("failure", reason=f"run {absent[0]} has no scores on this dataset. It may have been deleted.")
    return [found[run] for run in runs]
