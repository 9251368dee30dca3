from django.core.cache import cache
from django.core.files.storage import default_storage
from django.utils import timezone

from leaderboard.accounts.models import SYSTEM
from leaderboard.jobs.attempts import claim_next
from leaderboard.jobs.models import LooseFile
from leaderboard.jobs.new_files import BACKUP_HOLD, NewFiles
from leaderboard.jobs.sweep import sweep
from leaderboard.runs.models import Run, Scoring
from leaderboard.runs.services.changes import delete_run
from tests.support.samples import RUNS
from tests.support.site import BOARD, column, file, page, rows, stored_files, upload_run, words, work


def test_a_user_sees_their_place_and_can_cancel_and_retry(dataset, alice, bob, sign_in):
    client = sign_in(alice)
    first, second = (upload_run(alice, dataset, name, RUNS[name]).get_absolute_url() for name in ("broad", "sharp"))
    assert "number 2 in the queue. No worker is running" in words(page(client, second))
    in_hand = claim_next()
    assert "number 1 in the queue" in words(page(client, second))
    assert sign_in(bob).post(f"{first}cancel/").status_code == 403
    client.post(f"{first}cancel/")
    in_hand.run()
    work()
    assert "It was cancelled" in words(page(client, first))
    client.post(f"{second}cancel/")
    assert column(page(client, BOARD), "System") == ["sharp"]
    client.post(f"{first}retry/")
    work()
    assert column(page(client, BOARD), "System") == ["sharp", "broad"]


def test_admins_see_the_queue_and_the_failures(dataset, admin, alice, sign_in):
    upload_run(alice, dataset, "bad", "q1 Q0 a 1 nan s\n")
    work()
    upload_run(alice, dataset, "waiting", RUNS["poor"])
    soup = page(sign_in(admin), "/status/")
    assert rows(soup, "queue")[2][:3] == ["Scoring uploads", "0", "1"]
    assert "is not a number" in words(soup.select_one("#failures"))
    assert sign_in(alice).get("/status/").status_code == 403


def test_the_sweep_removes_what_a_dead_worker_wrote_and_nothing_else(dataset, alice, settings):
    upload_run(alice, dataset, "broad", RUNS["broad"])
    default_storage.save("uploads/unknown", file("x", "from another database"))
    NewFiles().save("uploads", b"still being uploaded")
    before = stored_files(settings)
    claim_next().files.save("ranks", b"half a result")
    sweep()
    assert len(stored_files(settings)) == len(before) + 1
    Scoring.objects.update(due_at=timezone.now())
    claim_next()
    sweep()
    assert stored_files(settings) == before


def test_a_backup_holds_back_the_removal_of_files(runs, settings, django_capture_on_commit_callbacks):
    before = stored_files(settings)
    cache.set(BACKUP_HOLD, True)
    with django_capture_on_commit_callbacks(execute=True):
        delete_run(SYSTEM, runs["poor"])
    assert stored_files(settings) == before
    cache.delete(BACKUP_HOLD)
    sweep()
    assert (len(stored_files(settings)), LooseFile.objects.count()) == (len(before) - 3, 0)


def test_uploads_are_limited_for_each_user(dataset, bob, admin, sign_in, settings):
    settings.UPLOADS_PER_HOUR = 3

    def post(user, count):
        return sign_in(user).post(f"{BOARD}upload/", {"file": [file("r", RUNS["poor"]) for _ in range(count)]})

    assert [post(bob, 2).status_code, post(bob, 1).status_code, post(admin, 1).status_code] == [302] * 3
    refused = post(bob, 1)
    assert (refused.status_code, Run.objects.count()) == (429, 4)
    assert 0 < int(refused["Retry-After"]) <= 1200


def test_sign_in_and_sign_up_are_limited(client, alice):
    wrong = [client.post("/accounts/login/", {"login": "alice", "password": "guess"}).text for _ in range(6)]
    assert ["Too many failed" in text for text in wrong] == [False] * 5 + [True]
    assert [client.post("/accounts/signup/", {}).status_code for _ in range(21)][-2:] == [200, 429]


def test_pages_allow_no_inline_or_outside_script(client):
    assert "script-src 'self'" in client.get("/")["Content-Security-Policy"].split("; ")
