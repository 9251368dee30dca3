import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from leaderboard.demo.job_skills import DATA_PATH, GRADE_LABELS, load_job_skills
from leaderboard.demo.systems import SYSTEMS


@pytest.fixture(scope="module")
def data():
    return load_job_skills()


def pairwise_accuracy(scores, grades):
    """Mean chance that a job's listed skill outscores an unlisted one; ties count half, so order cannot help."""
    per_job = [
        np.sign(row[listed, None] - row[None, ~listed]).mean() for row, listed in zip(scores, grades > 0, strict=True)
    ]
    return (np.mean(per_job) + 1) / 2


def test_shape(data):
    assert len(data.jobs) == 40
    assert 130 <= len(data.skills) <= 170
    assert data.grades.shape == (len(data.jobs), len(data.skills))
    assert data.grades.dtype == np.float64
    assert set(np.unique(data.grades)) == {0, *GRADE_LABELS}


def test_titles_and_skills_are_unique(data):
    assert len({job.split(": ")[0].lower() for job in data.jobs}) == len(data.jobs)
    assert len({skill.lower() for skill in data.skills}) == len(data.skills)
    assert data.skills == sorted(data.skills)


def test_no_job_lists_a_skill_twice():
    for record in json.loads(DATA_PATH.read_text(encoding="utf-8"))["jobs"]:
        listed = [skill for label in GRADE_LABELS.values() for skill in record[label]]
        assert len(set(listed)) == len(listed), record["title"]


@pytest.mark.parametrize(("grade", "most"), [(3, 4), (2, 4), (1, 5)])
def test_every_job_has_a_few_skills_at_each_grade(data, grade, most):
    counts = (data.grades == grade).sum(axis=1)
    assert counts.min() >= 3
    assert counts.max() <= most


def test_ranking_dataset_survives_json_and_holds_every_grade(data):
    dataset = json.loads(json.dumps(data.ranking_dataset()))
    assert set(dataset) == {"query_texts", "target_space", "target_indices", "target_relevance"}
    assert dataset["query_texts"] == data.jobs
    assert dataset["target_space"] == data.skills
    rebuilt = np.zeros_like(data.grades)
    for row, indices, relevance in zip(rebuilt, dataset["target_indices"], dataset["target_relevance"], strict=True):
        row[indices] = relevance
    np.testing.assert_array_equal(rebuilt, data.grades)


@pytest.mark.parametrize("name", SYSTEMS)
def test_scores_are_finite_and_cover_every_pair(data, name):
    scores = SYSTEMS[name](data)
    assert scores.shape == data.grades.shape
    assert scores.dtype == np.float64
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("name", SYSTEMS)
def test_own_labels_do_not_change_a_row(data, name):
    expected = SYSTEMS[name](data)
    # The data lists five jobs a field, so this takes one from each.
    for job in range(0, len(data.jobs), 5):
        grades = data.grades.copy()
        grades[job] = 3 - grades[job]
        np.testing.assert_array_equal(SYSTEMS[name](replace(data, grades=grades))[job], expected[job])


@pytest.mark.parametrize("name", [name for name in SYSTEMS if name != "random"])
def test_beats_random(data, name):
    floor = pairwise_accuracy(SYSTEMS["random"](data), data.grades)
    assert pairwise_accuracy(SYSTEMS[name](data), data.grades) > max(floor, 0.5)


def test_scores_are_the_same_in_every_process():
    script = (
        "import sys\n"
        "from leaderboard.demo.job_skills import load_job_skills\n"
        "from leaderboard.demo.systems import SYSTEMS\n"
        "for system in SYSTEMS.values(): sys.stdout.buffer.write(system(load_job_skills()).tobytes())"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=Path(__file__).parents[2], env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    )
    assert first
    assert first == second
