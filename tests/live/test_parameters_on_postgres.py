import json
import os
import subprocess
import sys

import pytest

# In the order in which jsonb would not keep them.
PARAMS = {
    "floats": [1e21, 1e308, -3.1415926535897932e23, 1e16, 1e-7, 1.0, -0.0],
    "flops": 1e21,
    "seed": 12345678901234567000,
    "hash": 2**127 + 1,
    "a": {"text": "1e21"},
}
SCRIPT = """
import json, sys, django
django.setup()
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

params, executor = json.loads(sys.argv[1]), MigrationExecutor(connection)
graph = executor.loader.graph
earlier = [node.key for node in graph.node_map["runs", "0006_params_as_text"].parents]
earlier += [node for node in graph.leaf_nodes() if node[0] in ("accounts", "catalog")]
model = executor.migrate(earlier).apps.get_model
owner, task = model("accounts.User").objects.create(username="a"), model("catalog.Task").objects.create(slug="t")
dataset = model("catalog.Dataset").objects.create(task=task, owner=owner)
system = model("runs.System").objects.create(owner=owner)
row = {"dataset_id": dataset.id, "system_id": system.id, "owner_id": owner.id, "size": 1}
model("runs.Run").objects.create(params=params, **row)
MigrationExecutor(connection).migrate(graph.leaf_nodes())

from leaderboard.runs.models import Run
Run.objects.create(params=params, **row)
Run.objects.filter(id=Run.objects.create(**row).id).update(params=params)
for run in Run.objects.order_by("id"):
    print(json.dumps(run.params))
"""


@pytest.mark.slow
def test_parameters_read_back_as_they_were_given(postgres, tmp_path):
    environment = {
        "DATABASE_URL": postgres.new_database(),
        "RANKBOARD_DATA_DIR": str(tmp_path),
        "DJANGO_SETTINGS_MODULE": "leaderboard.settings",
    }
    command = [sys.executable, "-c", SCRIPT, json.dumps(PARAMS)]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    stored_as_jsonb, uploaded, edited = result.stdout.splitlines()
    assert uploaded == edited == json.dumps(PARAMS)
    # jsonb had already lost the order, the sign of zero, and that a float below 2**63 was one.
    kept = PARAMS | {"floats": [1e21, 1e308, -3.1415926535897932e23, 10**16, 1e-7, 1.0, 0.0]}
    assert json.dumps(json.loads(stored_as_jsonb), sort_keys=True) == json.dumps(kept, sort_keys=True)
