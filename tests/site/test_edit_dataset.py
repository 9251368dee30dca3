import pytest

from leaderboard.catalog.models import Dataset, Judgments, NewTexts, Task
from leaderboard.catalog.reads.stored import query_texts
from leaderboard.catalog.services.judgments import add_judgments
from leaderboard.jobs.attempts import claim_next
from tests.support.campaign import client_of, scored_run
from tests.support.samples import QRELS, QUERIES, RUNS, trec_run
from tests.support.site import BOARD, file, make_dataset, page, stored_files, words, work

BETTER = "q1\tplatform engineer\nq2\tbaker\n"


def edit(client, name="en", **files):
    sent = {kind: file(f"new-{kind}.tsv", text) for kind, text in files.items()}
    assert client.post(f"{BOARD}edit/", {"name": name, "owner": Dataset.objects.get().owner, **sent}).status_code == 302


def test_renaming_keeps_the_address(runs, alice, sign_in):
    edit(sign_in(alice), "English")
    assert words(page(sign_in(alice), BOARD).h1) == "Skills / English"


def test_texts_added_later_are_shown_and_change_no_version(task, alice, sign_in):
    dataset, client = make_dataset(alice, task, queries=None), client_of(alice)
    scored_run(client, RUNS["broad"])
    edit(client, queries="q1\tdata engineer\n", documents="a\tSQL\n")
    assert "new-queries.tsv is being read" in words(page(client, f"{BOARD}about/"))
    work()
    assert "no text for 1 of the 2" in words(page(client, f"{BOARD}about/"))
    shown = words(page(client, f"{BOARD}query/", id="q1"))
    assert ("data engineer" in shown, "SQL" in shown) == (True, True)
    assert Dataset.objects.get().shown_key == dataset.shown_key
    edit(client, queries=BETTER)
    work()
    assert "no text for" not in words(page(client, f"{BOARD}about/"))


def test_replaced_texts_leave_no_file_behind(dataset, alice, sign_in, settings, django_capture_on_commit_callbacks):
    count = len(stored_files(settings))
    edit(sign_in(alice), queries=BETTER)
    with django_capture_on_commit_callbacks(execute=True):
        work()
    assert sign_in(alice).get(f"{BOARD}texts/queries/").getvalue().decode() == BETTER
    assert (len(stored_files(settings)), NewTexts.objects.count()) == (count, 0)


@pytest.mark.parametrize(("text", "error"), [("7\tother\n", "none of these queries"), ("", "no rows")])
def test_the_wrong_file_costs_nothing(dataset, alice, sign_in, client, text, error):
    edit(sign_in(alice), queries=text)
    work()
    assert error in words(page(sign_in(alice), f"{BOARD}about/"))
    assert error not in words(page(client, f"{BOARD}about/"))
    assert client.get(f"{BOARD}texts/queries/").getvalue().decode() == QUERIES
    edit(sign_in(alice))
    assert error not in words(page(sign_in(alice), f"{BOARD}about/"))


def test_texts_that_are_refused_are_not_said_to_be_saved(runs, alice, sign_in):
    edit(owner := sign_in(alice), queries="7\tother\n")
    work()
    soup = page(owner, f"{BOARD}about/")
    assert ("was not used" in words(soup), soup.select(".success")) == (True, [])


def test_with_hidden_judgments_later_queries_are_handed_out_bare_and_runs_are_checked_by_them(task, admin, bob):
    Task.objects.update(hidden_judgments=True)
    make_dataset(admin, task, queries=None)
    edit(client_of(admin), queries="id\ttext\tanswer\nq1\tone\tSECRET\nq2\ttwo\tSECRET\nq9\tdecoy\tSECRET\n")
    work()
    given = client_of(bob).get(f"{BOARD}texts/queries/").getvalue().decode()
    assert ("decoy" in given, "SECRET" in given) == (True, False)
    assert scored_run(client_of(bob), trec_run(q9="a"))["status"] == "done"


@pytest.mark.parametrize("first_to_end", ["texts", "judgments"])
def test_texts_and_judgments_read_at_the_same_time_end_with_the_new_texts(
    dataset, alice, sign_in, monkeypatch, first_to_end
):
    add_judgments(alice, dataset, judgments=file("more.txt", "q1 0 x 1\n"), mode="merge")
    edit(sign_in(alice), queries=BETTER)
    judgments, new_texts = claim_next(), claim_next()
    outer, inner = (new_texts, judgments) if first_to_end == "judgments" else (judgments, new_texts)
    finishing = outer.finishing

    def after_the_other(*args, **kwargs):
        inner.run()
        return finishing(*args, **kwargs)

    monkeypatch.setattr(outer, "finishing", after_the_other)
    outer.run()
    work()
    assert query_texts(Judgments.objects.get(version=2))[1] == "baker"


def test_a_rating_sheet_serves_as_both_kinds_of_text_and_is_not_handed_out(runs, admin, bob, sign_in):
    Task.objects.update(hidden_judgments=True)
    sheet = "id,query_id,query,product_id,name,description,grade\n0,q1,job,a,SQL,A language,3\n"
    edit(sign_in(admin), queries=sheet, documents=sheet)
    work()
    soup = page(sign_in(admin), f"{BOARD}query/", id="q1")
    assert (words(soup.h2), "SQL: A language" in words(soup)) == ("job query q1", True)
    assert sign_in(bob).get(f"{BOARD}texts/queries/").getvalue() == b'{"id":"q1","text":"job"}\n'
    assert sign_in(bob).get(f"{BOARD}texts/documents/").status_code == 403
    assert "Participants cannot download it" in words(page(sign_in(admin), f"{BOARD}about/"))


@pytest.mark.parametrize("kind", ["queries", "documents"])
def test_judgments_are_never_taken_for_texts(dataset, alice, sign_in, kind):
    client = sign_in(alice)
    for content in (
        QRELS,
        "# es\nq1 Q0 uno 1\n",
        "q1\t0\tuno\t1\n",
        "q1,uno,1\nq1,dos,1\nq2,tres,0\n",
        "q1 uno L2\nq2 dos L2\n",
        "q1\ta\nq2\te\n",
        '{"q1": ["a"], "q2": ["e"]}',
        "query_id,doc_id,relevance,iteration\nq1,uno,1,0\nq1,dos,0,0\n",
        RUNS["poor"],
    ):
        edit(client, **{kind: content})
        work()
        assert "this looks like judgments" in words(page(client, f"{BOARD}about/")), content
    assert [texts.file_name for texts in dataset.texts.all()] == ["queries.tsv"]


def test_a_new_dataset_refuses_judgments_as_texts_but_not_texts_that_end_in_numbers(task, alice):
    assert make_dataset(alice, task, queries=QRELS).shown_key
    assert NewTexts.objects.get().errors[0]["code"] == "judgments_as_texts"
    for slug, queries in {"a": "q1\tquery 1\nq2\tquery 2\n", "b": "q1\tiphone 12\nq2\tpixel 8\n"}.items():
        assert make_dataset(alice, task, slug=slug, queries=queries).shown_key
    assert make_dataset(alice, task, slug="c", documents=file("skills.csv", "skill_id,label\na,SQL\n")).shown_key


def test_documents_of_another_dataset_do_not_replace_the_right_ones(runs, alice, sign_in):
    for content in ("a\tSQL\n", QUERIES):
        edit(sign_in(alice), documents=content)
        work()
    assert "none of these documents" in words(page(sign_in(alice), f"{BOARD}about/"))
    assert "SQL" in words(page(sign_in(alice), f"{BOARD}query/", id="q1"))


@pytest.mark.parametrize(("column", "status"), [("grade", 403), ("city", 200)])
def test_documents_with_grades_for_jobs_are_not_handed_out(dataset, admin, bob, sign_in, column, status):
    Task.objects.update(hidden_judgments=True)
    edit(sign_in(admin), documents=f"job_id,skill_id,name,{column}\nq1,a,SQL,3\n")
    work()
    assert sign_in(bob).get(f"{BOARD}texts/documents/").status_code == status
