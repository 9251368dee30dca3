"""The audit logs, the queue, search, and the caller's tokens."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Query, Router, Schema, Status
from pydantic import Field

from leaderboard.accounts import services
from leaderboard.accounts.access.permission import signed_in
from leaderboard.accounts.models import Token, TokenScope
from leaderboard.accounts.reads import tokens_of
from leaderboard.api.auth import NO_LIMITS
from leaderboard.api.common import TASK, Paged, Paging
from leaderboard.campaigns.reads.organising import read_audit_log
from leaderboard.catalog.reads.find import get_task
from leaderboard.common.errors import found
from leaderboard.home.search import search
from leaderboard.home.status import read_site_log, read_status

router = Router(tags=["site"])


class AuditEntryOut(Schema):
    created_at: datetime
    actor: str
    text: str


class StatusOut(Schema):
    checks: dict[str, bool]
    workers: list[dict[str, Any]]
    queue: list[dict[str, Any]]
    failures: list[dict[str, Any]]
    storage: list[dict[str, Any]]


class HitOut(Schema):
    name: str
    url: str
    place: str
    description: str
    warning: str


class TokenOut(Schema):
    id: int
    name: str
    prefix: str
    created_at: datetime
    scope: TokenScope
    task: str | None = Field(description="The only task that it works on. Null for all.")
    expires_at: datetime | None

    @staticmethod
    def resolve_task(token: Token) -> str | None:
        return token.task.slug if token.task else None


@router.get(f"{TASK}/audit-log", response=Paged[AuditEntryOut])
def list_task_changes(request: HttpRequest, task: str, paging: Query[Paging]) -> dict[str, Any]:
    """The newest first."""
    return paging.of(read_audit_log(request.user, get_task(request.user, task)))


@router.get("/audit-log", response=Paged[AuditEntryOut])
def list_site_changes(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Changes to users, tokens and benchmarks, and deleted tasks. The newest first."""
    return paging.of(read_site_log(request.user))


@router.get("/status", response=StatusOut)
def describe_status(request: HttpRequest) -> dict[str, Any]:
    """The workers, the queue, the latest failures, and who stores how much."""
    status = read_status(request.user)
    lists = {
        name: [line._asdict() for line in getattr(status, name)] for name in ("workers", "queue", "failures", "storage")
    }
    return {"checks": status.checks, **lists}


@router.get("/search", response=dict[str, list[HitOut]])
def search_site(request: HttpRequest, q: str) -> dict[str, Any]:
    """The first `benchmarks`, `tasks`, `datasets`, `systems` and `runs` that have every word of `q`."""
    return {kind: matches.hits for kind, matches in search(request.user, q).items()}


@router.get("/tokens", response=Paged[TokenOut], auth=NO_LIMITS)
def list_tokens(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """A token cannot make another, or revoking a leaked one would not end its use. Make them on the profile page."""
    return paging.of(tokens_of(signed_in(request.user)))


@router.delete("/tokens/{int:token_id}", response={204: None}, auth=NO_LIMITS)
def revoke_token(request: HttpRequest, token_id: int) -> Status[None]:
    services.revoke_token(request.user, found(signed_in(request.user).tokens.filter(id=token_id).first(), "token"))
    return Status(204, None)
