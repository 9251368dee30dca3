import re
from pathlib import Path

import pytest

from rankboard import evaluate
from rankboard.metrics.measures import MEASURES
from rankboard.metrics.readers import Source
from rankboard.metrics.readers.texts import read_texts
from tests.support import writers

ROOT = Path(__file__).parents[1]
# The site sets or removes these itself.
NOT_SETTINGS = {"RANKBOARD_BOUND_HOST", "RANKBOARD_WEB_SERVER", "RANKBOARD_THROWAWAY_SECRET", "BROKER_URL"}
PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def test_the_metrics_table_is_what_the_code_says():
    rows = [f"| `{m.usage}` | {m.kind.value} | {m.description} |" for m in MEASURES.values()]
    assert "\n".join(rows) in PAGES["metrics.md"]
    listed = dict(
        re.findall(r"^\| `(\w+)` \| (.*?) \|", PAGES["metrics.md"].split("### Names")[1].split("\n#")[0], re.MULTILINE)
    )
    assert set(listed) == {parameter.name for m in MEASURES.values() for parameter in m.all_parameters}
    assert all(f"`{m.name}`" in listed[parameter.name] for m in MEASURES.values() for parameter in m.parameters)


def test_every_setting_is_documented_and_every_documented_one_exists():
    source = "".join(
        path.read_text()
        for package in ("leaderboard", "metrics", "rankboard")
        for path in (ROOT / package).rglob("*.py")
    )
    in_code = set(re.findall(r'"(RANKBOARD_[A-Z0-9_]*[A-Z0-9]|[A-Z]+_URL)"', source)) - NOT_SETTINGS
    assert in_code == set(re.findall(r"^\| `([A-Z0-9_]+)` \|", "".join(PAGES.values()), re.MULTILINE))


@pytest.mark.parametrize(
    "code",
    re.findall(r"```python\n(.*?)```", PAGES["README.md"] + PAGES["fusion.md"] + PAGES["library.md"], re.DOTALL),
)
def test_the_readmes_python_holds(code):
    assert "assert" in code
    exec(code, {})


EXAMPLES = re.findall(r"```\w+ (\w+)\n(.*?)```", PAGES["formats.md"], re.DOTALL)
# Each is named KIND.FORMAT.ENDING.
EXAMPLES += [(path.name.split(".")[0], path.read_text()) for path in sorted(ROOT.glob("examples/formats/*"))]


@pytest.mark.parametrize(("kind", "text"), EXAMPLES, ids=[kind for kind, _ in EXAMPLES])
def test_format_examples_read_as_described(kind, text):
    if kind == "texts":
        assert next(read_texts(Source.from_bytes(kind, text.encode()), 100)).rows() == [("q1", "data engineer")]
        return
    if kind == "sheet":
        rows = [[int(cell) if cell.isdigit() else cell for cell in line.split(",")] for line in text.splitlines()]
        for write in (writers.xlsx, writers.xls, writers.ods):
            result = evaluate(Source.from_bytes(kind, write(May=rows)), {"q1": ["excel", "sql"]}, "map", threshold=2)
            assert result.means == {"map": 0.5}
        return
    files = dict(reversed(EXAMPLES)) | {kind: text}
    if "101" in text:
        files["run"] = "1 102 1\n1 103 2\n1 101 3\n"
    pair = (
        ("dataset", "matrix")
        if kind in ("dataset", "matrix")
        else ("ungraded" if kind == "ungraded" else "judgments", "run")
    )
    result = evaluate(*(Source.from_bytes(name, files[name].encode()) for name in pair), "map judged@3", threshold=2)
    first_query = [next(iter(values.values())) for values in result.per_query.values()]
    assert first_query == pytest.approx([5 / 6 if kind == "ungraded" else 1 / 3, 2 / 3])


def test_the_manual_stays_short():
    words = {name: len(text.split()) for name, text in PAGES.items()}
    assert words["README.md"] < 900
    assert sum(words.values()) <= 16_000


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def leads_somewhere(folder, link):
    """Returns whether the file exists and has the link's anchor, which is made from a heading as on GitHub."""
    name, _, anchor = link.partition("#")
    target = folder / name
    if not anchor or not target.is_file():
        return target.exists() and not anchor
    headings = re.findall(r"^#+ (.*)", prose_of(target), re.MULTILINE)
    return anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_in(page):
    """Returns the page's relative links. A link to one of its own headings gets the page's name."""
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose_of(page))
    return [page.name + link if link.startswith("#") else link for link in links]


def test_every_link_between_pages_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("tests/**/*.md")]
    links = [(page, link) for page in pages for link in links_in(page)]
    assert [(page.name, link) for page, link in links if not leads_somewhere(page.parent, link)] == []


def test_the_readme_links_to_every_page_and_picture():
    assert set(ROOT.glob("docs/*")) <= {ROOT / link.partition("#")[0] for link in links_in(ROOT / "README.md")}


def test_every_page_that_the_source_names_exists():
    folders = ("benchmarks", "examples", "leaderboard", "metrics", "rankboard", "templates")
    files = [*ROOT.iterdir(), *(path for folder in folders for path in (ROOT / folder).rglob("*"))]
    named = {
        (path.name, link)
        for path in files
        if path.is_file() and path.suffix != ".pyc"
        for link in re.findall(r"\bdocs/[\w-]+\.(?:md|png)(?:#[\w-]+)?", path.read_text(errors="replace"))
    }
    assert ("settings.py", "docs/settings.md") in named
    assert [(name, link) for name, link in named if not leads_somewhere(ROOT, link)] == []
