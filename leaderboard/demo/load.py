"""Sends the demo through the same services as any upload."""

import io
import json

import numpy as np
from django.core.files.base import ContentFile
from django.db import transaction

from leaderboard.accounts.models import SYSTEM, User
from leaderboard.catalog.models import Task
from leaderboard.catalog.services.datasets import add_dataset, edit_dataset
from leaderboard.catalog.services.tasks import create_task
from leaderboard.demo.job_skills import GRADE_LABELS, load_job_skills
from leaderboard.demo.systems import SYSTEMS
from leaderboard.runs.services.uploads import RunUpload, add_runs

TASK_SLUG = "job-to-skill-demo"
# With its space, this is a name that nobody can sign up under.
OWNER_NAME = "Rankboard demo"
PROVENANCE = "The data is model-labelled: a language model wrote the jobs and graded their skills."


@transaction.atomic
def load_demo() -> None:
    # The owner outlives the task, so a demo that an admin has deleted stays deleted.
    if User.objects.filter(username=OWNER_NAME).exists() or Task.objects.filter(slug=TASK_SLUG).exists():
        return
    owner = User.objects.create_user(OWNER_NAME, is_active=False)
    values = {
        "name": "Job to skill (demo)",
        "description": f"Given a job advert, rank the skills that it calls for. {PROVENANCE}",
        "grade_labels": {str(grade): label for grade, label in GRADE_LABELS.items()},
    }
    task = create_task(SYSTEM, TASK_SLUG, values)
    data = load_job_skills()
    judgments = ContentFile(json.dumps(data.ranking_dataset(), indent=1).encode(), name="job-skills.json")
    dataset = add_dataset(owner, task, slug="english", name="English", description=PROVENANCE, judgments=judgments)
    edit_dataset(SYSTEM, dataset, {"counts": True})
    uploads = []
    for name, rank in SYSTEMS.items():
        matrix = io.BytesIO()
        np.save(matrix, rank(data))
        uploads.append(RunUpload(ContentFile(matrix.getvalue(), name=f"{name}.npy"), name))
    add_runs(owner, dataset, uploads)
