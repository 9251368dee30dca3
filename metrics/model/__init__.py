"""The data that the other packages share: judgments, runs, judged ranks, conventions, notes and stored forms."""
