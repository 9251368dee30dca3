from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from leaderboard.accounts.first_admin import is_setup_key
from leaderboard.accounts.models import User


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
