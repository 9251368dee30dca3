"""A permission is a test, together with the refusal that is given when it fails."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from leaderboard.accounts.models import Actor, SystemActor, User, Viewer
from leaderboard.common.errors import NotAllowedError, SignInRequiredError

Resource = TypeVar("Resource")


@dataclass(frozen=True)
class Permission(Generic[Resource]):
    """Call it to ask whether something is allowed. Call `require` to refuse if it is not."""

    test: Callable[[Viewer, Resource], bool]
    refusal: str | Callable[[Resource], str]  # A text may hold {action}.
    offers_sign_in: bool

    def __call__(self, actor: Actor, resource: Resource) -> bool:
        return isinstance(actor, SystemActor) or self.test(actor, resource)

    def require(self, actor: Actor, resource: Resource, action: str = "") -> None:
        self.require_each(actor, [resource], action)

    def require_each(self, actor: Actor, resources: Iterable[Resource], action: str = "") -> None:
        if isinstance(actor, User):
            actor.forget_access()  # A role may have been taken away while the request waited for a lock.
        for resource in resources:
            if self(actor, resource):
                continue
            if self.offers_sign_in and not isinstance(actor, User):
                raise SignInRequiredError
            refusal = self.refusal
            raise NotAllowedError(refusal.format(action=action) if isinstance(refusal, str) else refusal(resource))


def permission(
    refusal: str | Callable[[Any], str], *, offers_sign_in: bool = True
) -> Callable[[Callable[[Viewer, Resource], bool]], Permission[Resource]]:
    return lambda test: Permission(test, refusal, offers_sign_in)


def signed_in(actor: Actor) -> User:
    """For what needs a user, such as an upload, which has an owner."""
    if not isinstance(actor, User):
        raise SignInRequiredError
    return actor
