"""`import rankboard` in a fresh interpreter, alone and beside a user's own `metrics`."""

import sys
from pathlib import Path

import pytest

from tests.library.imports import CHECK_ONE_COPY, CHECK_OWN_METRICS, FIRST_IMPORTS, python
from tests.support.samples import QRELS, RUNS

ROOT = Path(__file__).parents[2]
HEAVY = ("numpy", "polars", "scipy", "django", "celery", "httpx")
SUBMIT_A_DICT = """
import httpx
client = rankboard.Client("http://127.0.0.1")
client._http = httpx.Client(base_url=client.url, transport=httpx.MockTransport(lambda _: httpx.Response(202, json={})))
client._run = dict
client.submit("task/dev", {"q": {"a": 1.0}}, system="s", git=False)
"""


@pytest.mark.slow
@pytest.mark.parametrize("first", FIRST_IMPORTS)
def test_the_old_and_new_names_are_the_same_objects(first, tmp_path):
    assert python(f"{first}\n{CHECK_ONE_COPY}", tmp_path) == "checked"


def test_a_checkout_works_without_being_installed():
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    code = f"import sys; sys.path += {libraries!r}\n{CHECK_ONE_COPY}"
    assert python(code, ROOT, "-S") == "checked"  # -S leaves out the editable install's .pth file.


@pytest.mark.slow
@pytest.mark.parametrize("own", ["metrics.py", "metrics/__init__.py"])
@pytest.mark.parametrize("first", ["import metrics", "import rankboard"])
def test_it_works_beside_a_users_own_metrics(own, first, write, tmp_path):
    write(own, "MINE = True")
    assert python(f"{first}\n{CHECK_OWN_METRICS}", tmp_path) == "checked"


def test_a_users_submodule_may_have_the_name_of_one_of_ours(write, tmp_path):
    write("metrics/__init__.py", "")
    write("metrics/evaluation.py", "MINE = True")
    code = "import metrics, leaderboard.cli, rankboard; rankboard.evaluate; from metrics.evaluation import MINE"
    assert python(f"{code}; print(MINE)", tmp_path) == "True"


def test_the_command_works_beside_a_users_own_metrics(write, tmp_path):
    write("metrics.py", "MINE = True")
    arguments = ["evaluate", str(write("qrels", QRELS)), str(write("run", RUNS["sharp"])), "-m", "map"]
    assert python(f"from leaderboard.cli import main; main({arguments!r})", tmp_path).endswith("0.5000")


def test_results_and_errors_unpickle_in_another_process(write, tmp_path):
    save = """
import pickle, metrics, leaderboard.client
try:
    metrics.evaluate({"q": {"a": 1}}, {"q": ["a"]}, "nothing")
except metrics.InputError as error:
    result = metrics.evaluate({"q": {"a": 1}}, {"q": ["b", "a"]}, "mrr")
    refusal = leaderboard.client.RankboardError("No.", 409, code="slug_taken", field="slug")
    with open("saved", "wb") as file:
        pickle.dump((result, error, refusal, metrics.RankingDataset(["q"], [[0]], ["a"])), file)
"""
    load = """
import pickle
result, error, refusal, dataset = pickle.load(open("saved", "rb"))
import rankboard
assert (type(result), type(error)) == (rankboard.Evaluation, rankboard.InputError)
print(result.means, str(error)[:14], refusal, refusal.status, refusal.code, refusal.field, dataset.target_space)
"""
    python(save, tmp_path)
    write("metrics.py", "")
    assert python(load, tmp_path) == "{'mrr': 0.5} Unknown metric No. 409 slug_taken slug ['a']"


@pytest.mark.parametrize(
    ("use", "loaded"),
    [("", ""), (SUBMIT_A_DICT, "httpx"), ("rankboard.evaluate({'q': {'a': 1}}, {'q': ['a']})", "numpy polars")],
    ids=["nothing", "client", "library"],
)
def test_it_loads_only_what_is_used(use, loaded, tmp_path):
    code = f"import sys, rankboard\n{use}\nprint(*(name for name in {HEAVY} if name in sys.modules))"
    assert python(code, tmp_path) == loaded


def test_unknown_names_raise_the_usual_errors():
    with pytest.raises(ImportError, match="cannot import name 'evalute'"):
        from rankboard import evalute  # noqa: F401
    with pytest.raises(ModuleNotFoundError, match=r"'metrics\.model\.nothing'"):
        import metrics.model.nothing  # noqa: F401
