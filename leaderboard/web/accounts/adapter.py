from typing import Any

from allauth.account.adapter import DefaultAccountAdapter

from leaderboard.accounts.names import name_key
from leaderboard.accounts.selectors import users_named
from leaderboard.web.accounts.sign_up import may_sign_up


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: Any) -> bool:
        return may_sign_up(request)

    def clean_username(self, username: str, shallow: bool = False) -> str:
        if not shallow and users_named(username).exists():
            raise self.validation_error("username_taken")
        return super().clean_username(username, shallow=True)

    def _get_login_attempts_cache_key(self, request: Any, **credentials: Any) -> str:
        """One count for each account. allauth's has the Host header in it, which the caller can spell as they like."""
        return name_key(credentials.get("username") or credentials.get("email", ""))

    def add_message(self, request: Any, level: int, message_template: str | None = None, *args: Any, **kw: Any) -> None:
        """The header already shows who is signed in."""
        if message_template not in ("account/messages/logged_in.txt", "account/messages/logged_out.txt"):
            super().add_message(request, level, message_template, *args, **kw)
