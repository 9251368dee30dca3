from django.db import models
from django.urls import reverse

from leaderboard.catalog.models import Phase, Task


class FinalBoard(models.Model):
    """A phase's results as they were published. Nothing changes it; a correction is published as another."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="final_boards")
    phase = models.ForeignKey(Phase, models.RESTRICT, related_name="final_boards")
    number = models.PositiveIntegerField()
    comment = models.CharField(max_length=1000, blank=True)
    content = models.JSONField()  # See frozen.py.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="one_board_per_number")]

    def __str__(self) -> str:
        return f"Final board {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("results", args=[self.task.slug, self.number])
