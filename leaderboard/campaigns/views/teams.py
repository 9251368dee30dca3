"""A participant's pages: their team, its runs, and invitations."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from leaderboard.accounts.models import Team, User
from leaderboard.campaigns import teams
from leaderboard.campaigns.forms import TeamForm
from leaderboard.campaigns.official import final_runs, pick_official
from leaderboard.campaigns.views.organising import phase_of
from leaderboard.catalog import access
from leaderboard.catalog.models import Invitation, Task
from leaderboard.catalog.receipts import ConflictError
from leaderboard.catalog.selectors import found, get_task
from leaderboard.runs.admission import Standing, standings
from leaderboard.runs.entrants import Entrant
from leaderboard.runs.selectors import outcome
from leaderboard.web.forms import posted, row_ids
from metrics.model.conventions import check_choice

LISTED_RUNS = 200


def _taking_part(request: HttpRequest, task: str) -> tuple[User, Task]:
    current = get_task(request.user, task)
    return access.require_submitter(request.user, current), current


def team(request: HttpRequest, task: str) -> HttpResponse:
    user, current = _taking_part(request, task)
    form, entrant = TeamForm(posted(request)), Entrant.of(user, current)
    if form.is_valid():
        try:
            teams.create_team(user, current, form.cleaned_data["name"])
        except ConflictError as error:
            form.add_error("name", str(error))
        else:
            return redirect(current.url("team"))
    phases = [_phase_runs(user, standing) for standing in standings(user, current, timezone.now())]
    context = {
        "task": current,
        "tab": "team",
        "form": form,
        "team": entrant.team,
        "members": teams.members(entrant.team) if entrant.team else [],
        "link": entrant.team and entrant.team.invitations.order_by("id").last(),
        "other_teams": user.teams.order_by("name"),
        "phases": phases[::-1],
        "busy": any(found.progress.pending for phase in phases for found in phase["outcomes"]),
    }
    return render(request, "campaigns/team.html", context)


def _phase_runs(user: User, standing: Standing) -> dict[str, Any]:
    phase = standing.phase
    own = standing.entrant.runs.filter(phase=phase)
    final = final_runs(own)
    datasets = {d.id: d for d in phase.task.datasets.select_related("shown_key") if phase.covers(d)}
    listed = own.filter(id__in=own.order_by("-id").values("id")[:LISTED_RUNS]) | own.filter(official=True)
    runs = list(listed.select_related("system__team").order_by("-created_at", "-id"))
    for run in runs:
        run.dataset = datasets.get(run.dataset_id) or run.dataset
    entered = {(run.system_id, run.dataset_id) for run in final}
    gaps = {
        run.system.name: [d.name for d in datasets.values() if d.counts and (run.system_id, d.id) not in entered]
        for run in final
    }
    return {
        "standing": standing,
        "outcomes": [outcome(user, run) for run in runs],
        "final": {run.id for run in final},
        "gaps": {name: lacking for name, lacking in gaps.items() if lacking and not phase.published_at},
    }


@require_POST
def change_team(request: HttpRequest, task: str) -> HttpResponse:
    user, current = _taking_part(request, task)
    action = check_choice("action", request.POST.get("action", ""), ("enter", "new_link", "revoke", "remove", "rename"))
    if action == "enter":
        teams.enter(user, current, found(user.teams.filter(id__in=row_ids(request.POST, "team")).first(), "team"))
        return redirect(current.url("team"))
    own = found(Entrant.of(user, current).team, "team")
    if action == "remove":
        teams.remove_member(user, own, _removable(user, own, row_ids(request.POST, "member")))
    elif action == "rename":
        _rename(request, user, own)
    else:
        teams.set_invitation(current, own, active=action == "new_link")
    return redirect(current.url("team"))


def _rename(request: HttpRequest, user: User, team: Team) -> None:
    if (form := TeamForm(request.POST)).is_valid():
        try:
            teams.rename_team(user, team, form.cleaned_data["name"])
        except ConflictError as error:
            form.add_error("name", str(error))
    for fault in form.errors.get("name", ()):
        messages.error(request, f"The team was not renamed. {fault}")


def _removable(user: User, team: Team, ids: list[int]) -> User:
    members = teams.members(team)
    member = found(next((member for member in members if member.id in ids), None), "member")
    access.require(
        user, user in (member, members[0]), f"Only {members[0]}, who has been in it longest, can remove others."
    )
    return member


@require_POST
def official(request: HttpRequest, task: str, phase_id: int) -> HttpResponse:
    user, current = _taking_part(request, task)
    try:
        pick_official(user, phase_of(current, phase_id), row_ids(request.POST, "runs"))
    except ConflictError as error:
        messages.error(request, f"Your picks were not saved. {error}")
    else:
        messages.success(request, "Your official runs are saved.")
    return redirect(current.url("team"))


def invitation(request: HttpRequest, token: str) -> HttpResponse:
    user = access.signed_in(request.user)
    link = found(Invitation.objects.filter(token=token).first(), "invitation")
    task = link.task
    if request.method == "POST":
        teams.accept(user, link)
    # A team's link opens no task: who takes part is for the organisers to say.
    is_visible = not link.team or access.visible_tasks(user).filter(id=task.id).exists()
    if request.method != "POST":
        return render(request, "campaigns/invitation.html", {"invitation": link, "task": task if is_visible else None})
    if not link.team:
        return redirect(task)
    if is_visible and access.may_submit(user, task):
        return redirect(task.url("team"))
    messages.warning(
        request, f"You are in {link.team}. To upload runs, you also need an invitation from the organisers."
    )
    return redirect("home")
