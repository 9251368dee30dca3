"""What the client and the commands make of a site's error codes. The site is a mock."""

import functools

import httpx
import pytest

from rankboard import Client, RankboardError
from tests.support.cli import rankboard
from tests.support.samples import QRELS


@pytest.fixture
def site_answers(monkeypatch):
    def answer(status, body):
        transport = httpx.MockTransport(lambda request: httpx.Response(status, json=body))
        monkeypatch.setattr(httpx, "Client", functools.partial(httpx.Client, transport=transport))

    return answer


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (409, {"detail": "Taken.", "code": "slug_taken", "field": "slug"}, (409, "slug_taken", "slug")),
        (401, {"detail": "Sign in.", "code": "sign_in_required", "field": None}, (401, "sign_in_required", None)),
        (202, {"status": "failed", "error": "No rows.", "error_code": "empty"}, (None, "empty", None)),
        (409, {"detail": "From an older site."}, (409, None, None)),
        (202, {"status": "failed", "error": "From an older site."}, (None, None, None)),
        (401, "From a proxy.", (401, None, None)),
    ],
)
def test_an_error_has_the_sites_code_and_field(site_answers, status, body, expected):
    site_answers(status, body)
    with pytest.raises(RankboardError) as raised:
        Client().upload_dataset("task/dev", {"q": {"a": 1}})
    assert (raised.value.status, raised.value.code, raised.value.field) == expected


@pytest.mark.parametrize(
    ("code", "wording", "hint"),
    [
        ("no_file_matches", "Reworded.", "For a run on one dataset, give TASK/DATASET."),
        ("invalid", "cannot tell which", None),
    ],
)
@pytest.mark.parametrize("in_a_job", [False, True])
def test_a_command_picks_its_hint_by_code(site_answers, write, code, wording, hint, in_a_job):
    if in_a_job:
        site_answers(202, {"status": "failed", "error": wording, "error_code": code})
    else:
        site_answers(400, {"detail": wording, "code": code, "field": None})
    result = rankboard("upload-dataset", "task/dev", write("qrels", QRELS))
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Error: {wording} {hint}" if hint else f"Error: {wording}\n")


def test_a_command_shows_the_sites_answers_as_options(site_answers, write):
    answers = [{"label": "The highest", "options": {"judgments.duplicates": "highest"}}]
    site_answers(202, {"status": "failed", "error": "Which?", "error_code": "which_grade", "answers": answers})
    result = rankboard("upload-dataset", "task/dev", write("qrels", QRELS))
    assert result.stderr == "Error: Which?\n  The highest: --columns judgments.duplicates=highest\n"
