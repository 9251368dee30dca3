from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile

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
        if not (attempt := claim_next()):
            return
        attempt.run()


def make_dataset(user, task, qrels=QRELS, slug="en", queries=QUERIES, **files):
    texts = queries and file("queries.tsv", queries)
    dataset = add_dataset(user, task, slug=slug, judgments=file("qrels.txt", qrels), queries=texts, **files)
    work()
    dataset.refresh_from_db()
    return dataset


def upload_run(user, dataset, name, content):
    return add_runs(user, dataset, [RunUpload(file("run.txt", content), name)])[0]


def page(client, url, status=200, **query):
    response = client.get(url, query or None, follow=True)
    assert response.status_code == status
    return BeautifulSoup(response.content, "html.parser")


def words(element):
    return " ".join(element.get_text().split())


def rows(soup, table="board"):
    return [
        [words(cell.select_one("th a") or cell) for cell in row.select("th, td:not(.tick)")]
        for row in soup.select(f"#{table} tbody tr")
    ]


def column(soup, label, table="board"):
    at = [words(cell) for cell in soup.select(f"#{table} thead tr:last-child > th")].index(label)
    return [row[at].removesuffix("†") for row in rows(soup, table)]


def follow(client, soup, text):
    return page(client, next(link["href"] for link in soup.select("main a") if words(link) == text))


def stored_files(settings):
    return sorted(path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file())
