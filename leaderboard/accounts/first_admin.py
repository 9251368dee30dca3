"""The link through which a new site gets its first admin. It stops working as soon as there is one."""

from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from leaderboard.accounts.models import User


def _key() -> str | None:
    if User.objects.filter(is_superuser=True).exists():
        return None
    return salted_hmac("rankboard.first-admin", "", algorithm="sha256").hexdigest()[:32]


def setup_path() -> str | None:
    key = _key()
    return key and reverse("first_admin", args=[key])


def is_setup_key(text: str) -> bool:
    key = _key()
    return key is not None and constant_time_compare(key, text)
