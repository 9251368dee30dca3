"""The rules, and final boards."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from leaderboard.boards.presenting import present
from leaderboard.boards.views.pages import Page
from leaderboard.campaigns import publishing
from leaderboard.campaigns.forms import PublishForm
from leaderboard.campaigns.frozen import Results, thaw
from leaderboard.campaigns.rules_page import render_rules
from leaderboard.campaigns.views.organising import organised, phase_of
from leaderboard.catalog.selectors import found, get_task
from leaderboard.web.forms import posted


def rules(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    return render(
        request, "campaigns/rules.html", {"task": current, "tab": "rules", "rules": render_rules(current.rules_page)}
    )


def _page(request: HttpRequest, name: str, results: Results | None, context: dict[str, Any]) -> Page:
    shown = [present(request, table, "rank") for table in results.tables] if results else []
    return Page(name, results.subject if results else None, context | {"tables": shown}, "campaigns")


def results_page(request: HttpRequest, task: str, number: int) -> Page:
    current = get_task(request.user, task)
    board = found(current.final_boards.filter(number=min(number, 2**31 - 1)).first(), "final board")
    later = board.phase.final_boards.filter(number__gt=number).defer("content").last()
    earlier = board.phase.final_boards.filter(number__lt=number).defer("content").last()
    context = {"task": current, "board": board, "earlier": earlier, "later": later}
    return _page(request, "results", thaw(board.content), context)


def results(request: HttpRequest, task: str, number: int) -> HttpResponse:
    return results_page(request, task, number).response(request)


def publish(request: HttpRequest, task: str, phase_id: int) -> HttpResponse:
    user, current = organised(request, task)
    phase, form = phase_of(current, phase_id), PublishForm(posted(request))
    if form.is_valid():
        return redirect(publishing.publish(user, phase, form.cleaned_data["comment"]))
    obstacle = publishing.why_not_publishable(user, phase)
    context = {"task": current, "tab": "campaign", "phase": phase, "form": form, "obstacle": obstacle}
    return _page(request, "publish", publishing.final_results(phase), context).response(request)
