"""allauth's forms, worded and drawn like the site's own."""

from typing import Any

from allauth.account import forms

_LABELS = {"login": "Username", "oldpassword": "Current password", "email": "Email"}


class _Plain:
    fields: dict[str, Any]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.label = _LABELS.get(name, str(field.label).capitalize())
            field.widget.attrs.pop("placeholder", None)


class SignIn(_Plain, forms.LoginForm):  # type: ignore[misc]
    pass


class SignUp(_Plain, forms.SignupForm):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["email"].help_text = "Used only to reset your password."


class ChangePassword(_Plain, forms.ChangePasswordForm):  # type: ignore[misc]
    pass


class AskForReset(_Plain, forms.ResetPasswordForm):  # type: ignore[misc]
    pass


class ResetPassword(_Plain, forms.ResetPasswordKeyForm):  # type: ignore[misc]
    pass
