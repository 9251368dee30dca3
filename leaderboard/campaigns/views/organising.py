"""The organisers' pages."""

from zoneinfo import ZoneInfo

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from leaderboard.accounts.models import User
from leaderboard.boards.overall import ready_datasets
from leaderboard.campaigns import organising
from leaderboard.campaigns.archive import task_archive
from leaderboard.campaigns.forms import DisqualifyForm, ExtensionForm, PhaseForm, SettingsForm
from leaderboard.campaigns.publishing import needs_correction
from leaderboard.catalog import access, audit
from leaderboard.catalog.models import Dataset, Phase, Role, Task
from leaderboard.catalog.receipts import ConflictError
from leaderboard.catalog.selectors import current_judgments, found, get_task
from leaderboard.catalog.services import CAMPAIGN_SETTINGS
from leaderboard.runs.entrants import Entrant
from leaderboard.runs.models import Run
from leaderboard.runs.public_check import public_query_ids
from leaderboard.runs.selectors import get_run
from leaderboard.web.forms import confirm_deletion, posted
from metrics.model.conventions import check_choice

INVITED_ROLES = (Role.PARTICIPANT, Role.VIEWER)
LOG_PAGE_SIZE = 100


def organised(request: HttpRequest, task: str) -> tuple[User, Task]:
    current = get_task(request.user, task)
    return access.require_organiser(request.user, current, "run its campaign"), current


def phase_of(task: Task, phase_id: int) -> Phase:
    return found(next((phase for phase in task.schedule if phase.id == phase_id), None), "phase")


def campaign(request: HttpRequest, task: str) -> HttpResponse:
    user, current = organised(request, task)
    form = SettingsForm(posted(request), instance=get_task(user, task))
    if form.is_valid():
        try:
            settings = {name: form.cleaned_data[name] for name in CAMPAIGN_SETTINGS}
            organising.change_settings(user, current, settings, form.cleaned_data["revealed"])
        except ConflictError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "The campaign's settings are saved.")
            return redirect(current.url("campaign"))
    links = {link.role: link for link in current.invitations.filter(team=None)}
    context = {
        "task": current,
        "tab": "campaign",
        "form": form,
        "invitations": [(role.value, links.get(role)) for role in INVITED_ROLES],
        "entrants": _entrants(current),
        "outdated": list(filter(needs_correction, current.schedule)),
        "without_queries": [d for d in ready_datasets(current) if d.is_hidden and not _has_queries(d)],
        "log": current.audit_log.order_by("-id")[:5],
    }
    return render(request, "campaigns/campaign.html", context)


def _entrants(task: Task) -> list[tuple[Entrant, int]]:
    """The teams, then those who take part in their own name, each with how many runs they have sent to a phase."""
    runs = Run.objects.filter(phase__task=task).values_list("system__owner", "system__team")
    counts = {(owner, team): count for owner, team, count in runs.annotate(count=Count("id"))}
    invited = task.memberships.filter(role=Role.PARTICIPANT).exclude(user__teams__tasks=task).values("user")
    alone = User.objects.filter(Q(id__in=invited) | Q(id__in=runs.values("system__owner"))).order_by("username")
    return [
        *((Entrant(team=team), counts.get((None, team.id), 0)) for team in task.teams.order_by("name")),
        *((Entrant(user=user), counts.get((user.id, None), 0)) for user in alone),
    ]


def _has_queries(dataset: Dataset) -> bool:
    return public_query_ids(current_judgments(dataset)) is not None


def edit_phase(request: HttpRequest, task: str, phase_id: int = 0) -> HttpResponse:
    user, current = organised(request, task)
    phase = phase_of(current, phase_id) if phase_id else Phase(task=current)
    form, zone = PhaseForm(posted(request), instance=phase), ZoneInfo(phase.time_zone)
    if form.is_valid():
        try:
            organising.save_phase(user, phase, form.cleaned_data["datasets"])
        except ConflictError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"The phase {phase.name} is saved.")
            return redirect(current.url("campaign"))
    with timezone.override(zone):
        return render(request, "campaigns/phase_form.html", {"task": current, "tab": "campaign", "form": form})


def delete_phase(request: HttpRequest, task: str, phase_id: int) -> HttpResponse:
    user, current = organised(request, task)
    phase = phase_of(current, phase_id)
    if request.method == "POST":
        organising.delete_phase(user, phase)
        return redirect(current.url("campaign"))
    loss = "A task with no phases takes runs at any time."
    return confirm_deletion(request, f"the phase {phase.name}", loss, current.url("campaign"))


def extend(request: HttpRequest, task: str, phase_id: int) -> HttpResponse:
    user, current = organised(request, task)
    phase = phase_of(current, phase_id)
    with timezone.override(ZoneInfo(phase.time_zone)):
        if (form := ExtensionForm(posted(request), phase)).is_valid():
            organising.extend(user, phase, **form.cleaned_data)
            return redirect(phase.url("extend"))
        context = {"task": current, "tab": "campaign", "phase": phase, "form": form, "entrants": _entrants(current)}
        return render(request, "campaigns/extend.html", context)


@require_POST
def invite(request: HttpRequest, task: str) -> HttpResponse:
    user, current = organised(request, task)
    role = Role(check_choice("role", request.POST.get("role", ""), INVITED_ROLES))
    organising.set_invitation(user, current, role, active="revoke" not in request.POST)
    return redirect(f"{current.url('campaign')}#people")


def disqualify(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_run(request.user, run_id)
    user = access.require_organiser(request.user, run.dataset.task, "disqualify a run")
    form = DisqualifyForm(posted(request), initial={"reason": run.disqualified})
    if "reinstate" in request.POST or form.is_valid():
        organising.disqualify(user, run, "" if "reinstate" in request.POST else form.cleaned_data["reason"])
        return redirect(run)
    return render(request, "campaigns/disqualify.html", {"run": run, "form": form})


def audit_log(request: HttpRequest, task: str) -> HttpResponse:
    _, current = organised(request, task)
    log = Paginator(current.audit_log.order_by("-id"), LOG_PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "campaigns/audit_log.html", {"task": current, "tab": "campaign", "log": log})


def download_archive(request: HttpRequest, task: str) -> StreamingHttpResponse:
    user, current = organised(request, task)
    audit.record(user, current, "Downloaded the archive of all runs and scores.")
    headers = {"Content-Disposition": content_disposition_header(True, f"{current.slug}-runs.zip") or ""}
    return StreamingHttpResponse(filter(None, task_archive(user, current)), "application/zip", headers=headers)
