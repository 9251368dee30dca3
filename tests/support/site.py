import io
import zipfile
from contextlib import contextmanager

from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from leaderboard.catalog.services.datasets import add_dataset
from leaderboard.jobs.attempts import claim_next
from leaderboard.runs.services.uploads import RunUpload, add_runs
from tests.support.samples import QRELS, QUERIES

BOARD = "/tasks/skills/en/"
TASK_FORM = {
    "name": "Skills",
    "metrics": "ndcg@10, map, mrr, recall@100, hit@10, rp@10",
    "preset": "default",
    "duplicates": "resolve",
    "visibility": "public",
    "dataset_uploaders": "anyone",
}


def file(name, content):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def work(limit=10_000):
    for _ in range(limit):
        if not (attempt := claim_next() or claim_next(waits=True)):
            return
        attempt.run()


def make_dataset(user, task, qrels=QRELS, slug="en", queries=QUERIES, counts=True, **files):
    """With `counts`, as if an organiser had then said that it counts towards the overall board."""
    texts = queries and file("queries.tsv", queries)
    dataset = add_dataset(user, task, slug=slug, judgments=file("qrels.txt", qrels), queries=texts, **files)
    if counts:
        task.datasets.filter(id=dataset.id).update(counts=True)
    work()
    dataset.refresh_from_db()
    return dataset


def upload_run(user, dataset, name, content):
    return add_runs(user, dataset, [RunUpload(file("run.txt", content), name)])[0]


def page(client, url, status=200, **query):
    response = client.get(url, query or None, follow=True)
    assert response.status_code == status
    return soup_of(response)


def words(element):
    return " ".join(element.get_text().split())


def rows(soup, table="board"):
    return [
        [words(cell.select_one("th a") or cell) for cell in row.select("th, td:not(.tick)")]
        for row in soup.select(f"#{table} tbody tr")
    ]


def column(soup, label, table="board"):
    """A column that is the same in every row is read from the line under the table."""
    if label not in headings(soup, table):
        return [same_in_every_row(soup, table)[label]] * len(rows(soup, table))
    at = headings(soup, table).index(label)
    return [row[at].rstrip("†!") for row in rows(soup, table)]


def same_in_every_row(soup, table="board"):
    found = soup.select(f".table:has(#{table}) + .same span")
    return {one.contents[0].strip(): words(one.b) for one in found}


def headings(soup, table="board"):
    return [words(cell.a or cell) for cell in soup.select(f"#{table} thead tr:last-child > th")]


def follow(client, soup, text):
    return page(client, next(link["href"] for link in soup.select("main a") if words(link) == text))


def form_data(soup, holding):
    """What a browser would send for the form that holds this selector, and where to."""
    form, data = soup.select_one(holding).find_parent("form"), {}
    for control in form.select("input[name], textarea[name], select[name]"):
        if control.has_attr("disabled") or control.get("type") == "file":
            continue
        if control.name == "textarea":
            value = control.text.removeprefix("\n").replace("\n", "\r\n")
        elif control.name == "select":
            value = (control.select_one("[selected]") or control.option)["value"]
        elif control.get("type") == "checkbox":
            if not control.has_attr("checked"):
                continue
            value = control.get("value", "on")
        else:
            value = control.get("value", "")
        data.setdefault(control["name"], []).append(value)
    return data, form.get("action")


def soup_of(response):
    return BeautifulSoup(response.content, "html.parser")


def unzipped(response):
    """The text of each file, by its name."""
    archive = zipfile.ZipFile(io.BytesIO(response.getvalue()))
    return {name: archive.read(name).decode() for name in archive.namelist()}


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def stored_files(settings):
    return sorted(path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file())


def permanent_link(soup):
    return next(link["href"] for link in soup.select("main a") if words(link).startswith("Permanent link"))


def press(client, soup, label):
    """Sends the form of the button that has this label, as a browser would."""
    button = next(button for button in soup.select("main button") if words(button) == label)
    form = button.find_parent("form")
    data = {field["name"]: field.get("value", "") for field in (*form("input"), button) if field.get("name")}
    return client.post(form["action"], data, follow=True)
