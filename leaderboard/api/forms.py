"""The API validates with the same forms as the pages."""

from typing import TypeVar

from django.forms import BaseForm

Form = TypeVar("Form", bound=BaseForm)


class FormError(Exception):
    pass


def valid(form: Form) -> Form:
    if not form.is_valid():
        raise FormError(" ".join(f"{field}: {' '.join(map(str, errors))}" for field, errors in form.errors.items()))
    return form
