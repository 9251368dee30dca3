"""Finds users by name and by token."""

import hashlib

from django import forms

from leaderboard.accounts.models import User
from leaderboard.common.edits import Snapshot
from leaderboard.common.validation import Input


def find_user(name: str) -> User | None:
    return User.objects.filter(username__iexact=name).first()


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def token_owner(token: str) -> User | None:
    return User.objects.filter(tokens__digest=token_digest(token), is_active=True).first()


def email_snapshot(user: User) -> Snapshot:
    def clean(text: str) -> str:
        return forms.EmailField(required=False, max_length=254).clean(text).lower()  # As allauth looks it up.

    return Snapshot("your account", {"email": Input("the address", clean)}, {"email": user.email})
