"""What the pages under a dataset share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from leaderboard.boards.scope import Scope
from leaderboard.catalog.selectors import get_dataset

ScoredView = Callable[[HttpRequest, Scope], HttpResponse]


def scored_page(view: ScoredView) -> Callable[[HttpRequest, str, str], HttpResponse]:
    """Until a dataset has been read, its own page, which shows how that is going, stands in for the others."""

    @wraps(view)
    def page(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
        current = get_dataset(request.user, task, dataset)
        if current.shown_key is None:
            return redirect(current.url("dataset"))
        return view(request, Scope.of(current, request.GET.get("threshold")))

    return page


def render_scored(request: HttpRequest, name: str, scope: Scope, **context: Any) -> HttpResponse:
    return render(request, f"boards/{name}.html", {"scope": scope, "dataset": scope.dataset, "tab": name, **context})
