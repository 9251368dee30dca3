"""How forms are drawn and answered, across the site."""

from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def sent(request: HttpRequest) -> tuple[Any, ...]:
    """The arguments of a form that takes files."""
    return (request.POST, request.FILES) if request.method == "POST" else ()


def confirm_deletion(request: HttpRequest, what: str, loss: str, back: str) -> HttpResponse:
    return render(request, "confirm_delete.html", {"question": f"Delete {what}?", "loss": loss, "back": back})


def row_ids(query: QueryDict, name: str) -> list[int]:
    """Those of ticked boxes, without anything that could be no row's."""
    return [int(text) for text in query.getlist(name) if text.isdecimal() and len(text) < 19]


def _is_scripted(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def uploaded(request: HttpRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if _is_scripted(request) else redirect(url)


def upload_page(request: HttpRequest, template: str, form: BaseForm, **context: object) -> HttpResponse:
    """A scripted upload gets the errors alone, so that the browser keeps the files that were chosen."""
    return render(request, "forms/errors.html" if _is_scripted(request) else template, {"form": form, **context})


def validate_year(moment: datetime) -> None:
    if not 1970 < moment.year < 3000:
        raise ValidationError("Give a time between the years 1971 and 2999.")
