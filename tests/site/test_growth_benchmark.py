from benchmarks.visitor import OPEN_TO_VISITORS, requests
from tests.support.routes import RULE_OF


def test_the_benchmark_has_an_address_for_every_route_that_is_open_to_visitors():
    addresses = dict(requests())
    assert {name for name, rule in RULE_OF.items() if rule in OPEN_TO_VISITORS} <= set(addresses)
    assert addresses["api:read_judge"].startswith("/api/v1/tasks/t/datasets/en/judges/model?")
