"""A small dataset with gaps, and the steps of those who judge them."""

import json

from leaderboard.assessing.models import Item
from tests.site.test_add_judges import API, grades
from tests.support.campaign import call
from tests.support.samples import trec_run
from tests.support.site import BOARD, file, form_data, page, soup_of, work

JUDGING, SCREEN = f"{API}/judging", f"{BOARD}judging/assess/"
LONG = "<i>long " * 200 + "3"
TEXTS = {"a": "judged 1", "b": "judged 2", "n": LONG, "s": "shared 0", "x": "junk 0"}
RUNS = {"old-system": trec_run(q1="abs"), "new-system": trec_run(q1="nas"), "broken-system": trec_run(q1="xyb")}


def press(client, soup, **button):
    data, _ = form_data(soup, "#count")
    return soup_of(client.post(SCREEN, data | button, follow=True))


def queued():
    return list(Item.objects.exclude(place=None).filter(judged_by="").order_by("place").values_list("doc", flat=True))


def ask(client, what):
    data, action = form_data(page(client, f"{BOARD}judging/"), f"#ask-{what} button")
    return soup_of(client.post(action, data | {"start": what}, follow=True))


def state(client):
    return call(client, "GET", JUDGING)


def judge_all(client, grade):
    """Returns the documents in the order in which they came."""
    docs, item = [], call(client, "POST", f"{JUDGING}/next")["item"]
    while item:
        docs.append(item["doc"])
        item = call(client, "POST", f"{JUDGING}/grades", item=item["id"], grade=grade)["item"]
    return docs


def change(client, path, **fields):
    assert client.post(f"/api/v1{API}/{path}", fields).status_code in (200, 202)
    work()


def new_texts(client, **texts):
    change(client, "texts", documents=file("docs.json", json.dumps(TEXTS | texts)))


def apply(client, **body):
    version = call(client, "POST", f"{JUDGING}/{'model/apply' if body else 'apply'}", **body)
    work()
    return version["version"]


def in_force(client, **query):
    return grades(client, call(client, "GET", f"{API}/judges/{query.get('judge', 'official')}")["version"], **query)
