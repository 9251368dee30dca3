import gzip
import os
import re
import signal
import subprocess

import psutil

from tests.support.faults import MAP, assert_scored_once, attempts, number, worker_on
from tests.support.programs import S3, FussyGateway, wait_for
from tests.support.samples import RUNS


def test_runs_outlast_an_outage_of_s3_and_uploads_are_told_to_come_back(start):
    with S3() as s3, FussyGateway(s3) as gateway:
        site = start("--no-worker", **s3.environment | {"RANKBOARD_S3_ENDPOINT": gateway.url})
        large = RUNS["sharp"] + "# padding\n" * 1_000_000  # It is sent in parts.
        runs = {site.add_run(site.dataset, name, large if name == "sharp" else RUNS[name]): name for name in RUNS}
        gateway.is_failing = True
        site.spawn("worker")
        wait_for(lambda: site.log.count("held up, since the server's file storage") > 4)
        refused = site.api.post(f"{site.dataset}/runs", files={"file": RUNS["poor"]})
        assert (refused.status_code, refused.json()["code"], refused.headers["Retry-After"]) == (
            503,
            "unavailable",
            "5",
        )
        assert "Nothing is wrong with the file" in site.http.get("/tasks/skills/en/", follow_redirects=True).text
        gateway.is_failing = False
        assert_scored_once(site, runs)
        assert set(attempts(site).values()) == {1}

        s3.process.send_signal(signal.SIGSTOP)
        for _ in range(2):  # A client that gives up sooner than S3's own timeouts still gets its answer.
            assert site.http.get("/readyz", timeout=7).json()["storage"] is False
        assert site.http.get("/tasks/skills/en/").status_code == 200
        assert site.api.post(f"{site.dataset}/runs", files={"file": RUNS["poor"]}).status_code == 503
        s3.process.send_signal(signal.SIGCONT)
        wait_for(lambda: site.http.get("/readyz").status_code == 200)


def test_cancel_stops_the_work_and_the_same_process_goes_on(start):
    site = start(RANKBOARD_JOB_LEASE_SECONDS="30")
    # Not the barrier, since it is the reading itself that must stop. Only about a second's worth is ever read.
    comments = gzip.compress(b"# padding\n" * 1_000_000) * 190
    endless = site.add_run(site.dataset, "endless", gzip.compress(RUNS["poor"].encode()) + comments)
    process = worker_on(site, endless)
    before = process.cpu_times().user
    wait_for(lambda: process.cpu_times().user > before + 1)
    site.post_form(f"{endless}/cancel/")
    cancelled = process.cpu_times().user
    run = site.add_run(site.dataset, "sharp", RUNS["sharp"])
    assert site.ended(run)["scores"] == {"map": MAP["sharp"]}
    assert worker_on(site, run) == process
    assert process.cpu_times().user - cancelled < 6  # Reading the whole file is many times that much work.
    assert re.search(rf"Run {number(endless)} under key \d+: dropped", site.log)
    assert site.ended(endless)["error"] == "It was cancelled."


def test_a_killed_backup_leaves_no_draft_for_good(start, tmp_path):
    site, folder = start("--no-worker"), tmp_path / "backups"
    folder.mkdir()
    site.add_run(site.dataset, "noise", os.urandom(60 << 20))

    def begun(name):
        known = set(folder.iterdir())
        process = site.spawn("backup", folder / name)
        draft = wait_for(lambda: [path for path in set(folder.iterdir()) - known if path.stat().st_size])[0]
        return process, draft

    killed, leftover = begun("a.tar.gz")
    killed.kill()
    killed.wait()
    paused, draft = begun("b.tar.gz")
    psutil.Process(paused.pid).suspend()
    site.command("backup", folder / "c.tar")
    assert (leftover.exists(), draft.exists()) == (False, True)
    paused.terminate()
    psutil.Process(paused.pid).resume()
    paused.wait()
    assert [path.name for path in folder.iterdir()] == ["c.tar"]


def test_check_and_backup_name_a_lost_upload_and_the_rest_is_restored(start, tmp_path):
    site = start()
    runs = {name: site.add_run(site.dataset, name, text) for name, text in RUNS.items()}
    for run in runs.values():
        site.ended(run)

    def command(*arguments, **settings):
        environment = site.environment | settings
        return subprocess.run([site.program, *arguments], env=environment, capture_output=True, text=True)

    assert command("check").returncode == 0
    uploads = {path.read_text(): path for path in (tmp_path / "data/files/uploads").iterdir()}
    uploads[RUNS["poor"]].unlink()
    uploads[RUNS["sharp"]].write_text(RUNS["broad"])
    next((tmp_path / "data/files/judgments").iterdir()).write_bytes(b"noise")
    lost = f"Run {number(runs['poor'])} (poor, on skills/en): the upload poor.txt is missing"
    altered = f"Run {number(runs['sharp'])} (sharp, on skills/en): the upload sharp.txt is altered"
    checked = command("check", "--repair")
    assert checked.returncode == 1
    assert all(text in checked.stdout for text in (lost, altered, "a derived file is altered", "2 still missing"))
    backup = command("backup", tmp_path / "site.tar")
    assert (backup.returncode, lost in backup.stderr, altered in backup.stderr) == (0, True, True)
    elsewhere = {"RANKBOARD_DATA_DIR": str(tmp_path / "restored")}
    assert command("restore", tmp_path / "site.tar", **elsewhere).returncode == 0
    assert "2 missing or altered" in command("check", **elsewhere).stdout
