"""The link through which a new site gets its first admin. It stops working as soon as there is one."""

from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from leaderboard.accounts.models import User
from leaderboard.common.errors import NotFoundError


def _secret() -> str | None:
    if User.objects.filter(is_superuser=True).exists():
        return None
    return salted_hmac("rankboard.first-admin", "", algorithm="sha256").hexdigest()[:32]


def setup_path() -> str | None:
    secret = _secret()
    return secret and reverse("first_admin", args=[secret])


def require_setup_secret(text: str) -> None:
    secret = _secret()
    if secret is None or not constant_time_compare(secret, text):
        raise NotFoundError("This link is wrong, or the site has an admin already.")
