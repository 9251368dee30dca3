from allauth.account.models import EmailAddress
from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import UserCreationForm
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from leaderboard.accounts.first_admin import is_setup_key
from leaderboard.accounts.models import Token, User
from leaderboard.accounts.services import issue_token
from leaderboard.web.forms import posted


class FirstAdminForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ("username",)


def first_admin(request: HttpRequest, key: str) -> HttpResponse:
    if not is_setup_key(key):
        raise Http404
    form = FirstAdminForm(request.POST or None, instance=User(is_staff=True, is_superuser=True))
    if form.is_valid():
        login(request, form.save())
        messages.success(request, "You are signed in as the admin.")
        return redirect("home")
    return render(request, "account/first_admin.html", {"form": form})


class EmailForm(forms.ModelForm[User]):
    class Meta:
        model = User
        fields = ("email",)


@login_required
def change_email(request: HttpRequest) -> HttpResponse:
    """At once, as at sign-up. allauth's page would wait for a link, which a site with no mail server cannot send."""
    form = EmailForm(posted(request), instance=User.objects.get(id=request.user.pk or 0))
    if form.is_valid():
        with transaction.atomic():
            form.instance.email = form.instance.email.lower()  # As allauth looks it up.
            form.instance.save(update_fields=["email"])
            EmailAddress.objects.filter(user=form.instance).delete()  # Or a reset could still go to an old one.
        messages.success(request, "Your address is saved.")
        return redirect("account_email")
    return render(request, "account/email.html", {"form": form})


class TokenForm(forms.Form):
    name = forms.CharField(required=False, max_length=100, help_text="What it is for, such as CI.")


@login_required
@never_cache
def profile(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    form, token = TokenForm(posted(request)), None
    if form.is_valid():
        form, token = TokenForm(), issue_token(request.user, form.cleaned_data["name"])
    context = {"form": form, "token": token, "tokens": request.user.tokens.order_by("-id")}
    return render(request, "account/profile.html", context)


@login_required
@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    if Token.objects.filter(id=token_id, user=request.user.pk).delete()[0]:
        messages.success(request, "The token no longer works.")
    return redirect("profile")
