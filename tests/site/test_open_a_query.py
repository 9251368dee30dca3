from tests.site.test_add_judges import send
from tests.support.campaign import client_of
from tests.support.samples import RUNS
from tests.support.site import BOARD, make_dataset, page, rows, upload_run, words, work

QUERY = f"{BOARD}query/"


def test_every_segment_and_judge_that_a_query_offers_has_that_query(task, admin):
    owner, dataset = client_of(admin), make_dataset(admin, task, queries="id,text,band\nq1,one,head\nq2,two,tail\n")
    upload_run(admin, dataset, "broad", RUNS["broad"])
    send(owner, "judges", "q1 0 a 1\nq2 0 e 1\n", name="both", kind="people")
    send(owner, "judges", "q2 0 e 2\n", name="second", kind="people")
    soup = page(owner, QUERY, id="q1")
    offered = {name: [one["value"] for one in soup.select(f"#{name} option")] for name in ("segment", "judge")}
    assert offered == {"segment": ["", "band=head"], "judge": ["official", "both"]}
    page(owner, QUERY, id="q1", segment="band=head", judge="both")


def test_leaving_out_unjudged_documents_lists_the_ranking_that_is_scored(runs, dataset, alice, client):
    soup = page(client, QUERY, id="q1", runs=runs["poor"].id, judged_only="true")
    assert [row[:2] for row in rows(soup, "results")] == [["1", "d"], ["2", "a"]]
    lost = upload_run(alice, dataset, "lost", '{"q1": ["x"], "q2": ["e"]}')
    work()
    assert "No judged document is among" in words(page(client, QUERY, id="q1", runs=lost.id, judged_only="true"))
