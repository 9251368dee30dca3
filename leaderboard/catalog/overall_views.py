"""Pages that say how scores are averaged."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from leaderboard.catalog import access, services
from leaderboard.catalog.models import Benchmark
from leaderboard.catalog.overall_forms import BenchmarkForm, DatasetPlaceForm
from leaderboard.catalog.selectors import get_benchmark, get_task
from leaderboard.web.forms import confirm_deletion, posted


def choose_datasets(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    user = access.require_organiser(request.user, current, "choose which datasets count")
    rows = [DatasetPlaceForm(posted(request), instance=d, prefix=d.slug) for d in current.datasets.all()]
    if request.method == "POST":
        rows = [row for row in rows if row.add_prefix("groups") in request.POST]  # Not one that was added meanwhile.
        if all(row.is_valid() for row in rows):
            services.place_datasets(user, current, [row.instance for row in rows if row.has_changed()])
            messages.success(request, "The overall board is saved.")
            return redirect(current)
    return render(request, "catalog/choose_datasets.html", {"task": current, "rows": rows})


def edit_benchmark(request: HttpRequest, benchmark: str = "") -> HttpResponse:
    current = get_benchmark(request.user, benchmark) if benchmark else Benchmark()
    access.require_admin(request.user, "define benchmarks")
    form = BenchmarkForm(posted(request), instance=current)
    if form.is_valid():
        return redirect(form.save())
    return render(request, "catalog/benchmark_form.html", {"form": form, "editing": benchmark})


def delete_benchmark(request: HttpRequest, benchmark: str) -> HttpResponse:
    current = get_benchmark(request.user, benchmark)
    access.require_admin(request.user, "delete benchmarks")
    if request.method == "POST":
        current.delete()
        return redirect("home")
    loss = "Its tasks and their runs stay."
    return confirm_deletion(request, f"the benchmark {current.name}", loss, current.get_absolute_url())
