"""Asks the site of `filled_site` for all that a visitor can have. It prints a JSON line for each answer.

Each request is made in a fork of this process, so it finds no cache filled and no memory left over by another.
"""

import gc
import html
import json
import os
import re
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

import psutil
from django.conf import settings
from django.db import connection
from django.template import Engine
from django.test import RequestFactory
from django.urls import reverse

from leaderboard.ops.startup import prepare_site

OPEN_TO_VISITORS = ("anyone", "reader", "judgments reader", "run reader")
VALUES = {"task": "t", "dataset": "en", "version": 2, "number": 1, "benchmark": "all", "phase_id": 1, "run_id": 1}
VALUES |= {"judge": "model"}
MOST_RUNS = ",".join(map(str, range(1, 100, 2)))
# Beside each route's plain request, its dearest.
VARIANTS: dict[str, dict[str, dict[str, object]]] = {
    "board": {
        "with options": {"baseline": 3, "rows": "all", "x": "k1", "col": "k1", "where": "k1>0"},
        "of a segment": {"segment": "kind=kind 1"},
        "under another judge": {"judge": "model"},
    },
    "compare": {"50 runs": {"runs": MOST_RUNS}},
    "query": {"50 runs": {"runs": MOST_RUNS, "top": 100}},
    "judge_next": {"all runs": {"runs": ""}},
    "api:read_comparison": {"50 runs": {"runs": MOST_RUNS}},
}


def requests() -> Iterator[tuple[str, str]]:
    """The name and address of each. Every route of the site has to be in the tests' list, so none is missed."""
    from tests.support.routes import RULE_OF, api_routes, page_routes

    paths = {name: path for name, method, path, _ in api_routes() if method == "GET"}
    pages = dict(reversed(list(page_routes())))  # A page's first address is the one without a version.
    for name, rule in RULE_OF.items():
        if rule in OPEN_TO_VISITORS:
            path = paths.get(name, "").format(**VALUES) or reverse(name, kwargs={a: VALUES[a] for a in pages[name]})
            usual = {"runs": "1,3", "id": "7", "limit": 10_000}
            yield name, f"{path}?{urlencode(usual)}"
            for label, parameters in VARIANTS.get(name, {}).items():
                yield f"{name}, {label}", f"{path}?{urlencode(usual | parameters)}"


def measure(url: str) -> tuple[float, float, int, list[str]]:
    """CPU seconds, the rise in peak memory in MB, the answer's size, and its links to exports."""
    from leaderboard.wsgi import application

    before, started, size, page, head = psutil.Process().memory_info().rss, time.process_time(), 0, b"", list[Any]()
    response = application(RequestFactory(headers={"Host": "localhost"}).get(url).environ, lambda *h: head.extend(h))
    is_page = "text/html" in dict(head[1])["Content-Type"]
    for block in response:
        size, page = size + len(block), page + block * is_page
    seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    if not head[0].startswith("200") and not url.startswith("/readyz"):  # No worker is running.
        raise RuntimeError(f"{url} gave {head[0]}.")
    exports = re.findall(r'href="([^"]*&amp;format=\w+)"', page.decode())
    return seconds, (peak - before) / 1e6, size, list(map(html.unescape, dict.fromkeys(exports)))


def report(name: str, url: str) -> list[str]:
    with ProcessPoolExecutor(1, get_context("fork")) as fork:
        *cost, exports = fork.submit(measure, url).result()
    print(json.dumps([name, *cost]), flush=True)
    return exports


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "leaderboard.settings"
    prepare_site()
    measure("/")  # For the imports. It does not use Polars, which would hang in a fork.
    folder = settings.TEMPLATES[0]["DIRS"][0]  # type: ignore[index]
    for path in (*folder.glob("boards/*"), *folder.glob("parts/*"), *folder.glob("campaigns/*")):
        Engine.get_default().get_template(str(path.relative_to(folder)))
    asked = list(requests())
    connection.close()
    gc.freeze()
    for name, url in asked:
        for export in report(name, url):
            query = parse_qs(urlsplit(export).query)
            report(f"{name}: {query.get('table', ['report'])[0]}.{query['format'][0]}", export)


if __name__ == "__main__":
    main()
