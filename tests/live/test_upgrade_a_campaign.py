"""What 0.4.0 kept only in its audit log, or left unsaid, after the migrations."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.live import LiveSite

pytestmark = pytest.mark.slow

REVEAL = """
    UPDATE catalog_task SET hidden_judgments = 0 WHERE slug = 'cup';
    UPDATE catalog_phase SET total_quota = NULL;
    INSERT INTO catalog_auditentry (task_id, actor, text, created_at)
        SELECT id, 'admin', 'Revealed the judgments.', '2999-01-01 00:00:00' FROM catalog_task WHERE slug = 'cup';
"""


@pytest.mark.parametrize("is_revealed", [False, True])
def test_a_campaign_keeps_its_settings_and_what_was_revealed(tmp_path, is_revealed):
    shutil.copytree(Path(__file__).parents[1] / "released/0.4.0/data", tmp_path / "data")
    if is_revealed:
        with closing(sqlite3.connect(tmp_path / "data/rankboard.sqlite3")) as database:
            database.executescript(REVEAL)
    site = LiveSite(tmp_path)
    site.command("manage", "migrate")
    assert site.query("SELECT DISTINCT visibility FROM catalog_task") == [("public",)]
    assert site.query("SELECT daily_quota FROM catalog_task WHERE slug = 'cup'") == [(10 if is_revealed else None,)]
    assert site.query("SELECT judgments_revealed FROM catalog_phase") == [(is_revealed,)]
    assert site.query("SELECT count(*) FROM catalog_dataset WHERE was_revealed") == [(is_revealed,)]
