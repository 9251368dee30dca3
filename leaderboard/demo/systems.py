"""Baseline rankers for the demo. Each returns jobs x skills scores, higher is better.

Those that use labels are leave-one-out: a job's own labels never affect its row.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from leaderboard.demo.job_skills import JobSkills

Matrix = NDArray[np.float64]

_STOP_WORDS = frozenset({"a", "an", "and", "at", "for", "in", "of", "on", "or", "out", "the", "to", "under", "with"})
_NGRAM_SIZES = (3, 4, 5)
# The customary defaults, not tuned on this data.
_BM25_K1 = 1.2
_BM25_B = 0.75


def word_overlap(data: JobSkills) -> Matrix:
    """Score a skill by the share of its words that appear in the advert."""
    jobs, skills = _term_counts(data, _words)
    return np.sign(jobs) @ _normalise_rows(np.sign(skills), order=1).T


def bm25(data: JobSkills) -> Matrix:
    """Score by Okapi BM25, with the advert as the query and the skill names as the documents."""
    jobs, skills = _term_counts(data, _words)
    frequency = np.count_nonzero(skills, axis=0)
    idf = np.log1p((len(skills) - frequency + 0.5) / (frequency + 0.5))
    lengths = skills.sum(axis=1, keepdims=True)
    saturation = _BM25_K1 * (1 - _BM25_B + _BM25_B * lengths / lengths.mean())
    weights: Matrix = idf * skills * (_BM25_K1 + 1) / (skills + saturation)
    return jobs @ weights.T


def character_ngrams(data: JobSkills, sizes: Sequence[int] = _NGRAM_SIZES) -> Matrix:
    """Score by the cosine between the TF-IDF character n-grams of the advert and of the skill."""
    jobs, skills = _ngram_vectors(data, sizes)
    return jobs @ skills.T


def popularity(data: JobSkills) -> Matrix:
    """Score a skill by how many other jobs list it, ignoring the advert."""
    listed = (data.grades > 0).astype(np.float64)
    others: Matrix = listed.sum(axis=0) - listed
    return others


def similar_jobs(data: JobSkills) -> Matrix:
    """Score a skill by its grades in the other jobs, weighted by how alike the adverts are."""
    jobs, _ = _ngram_vectors(data)
    similarity = jobs @ jobs.T
    np.fill_diagonal(similarity, 0.0)  # A job must not vote for its own labels.
    return _normalise_rows(similarity, order=1) @ data.grades


def ngrams_and_similar_jobs(data: JobSkills) -> Matrix:
    """Add the character n-gram and similar-job scores with equal weight."""
    # Scaling over the whole matrix would leak a job's labels back to it through the other rows.
    return _normalise_rows(character_ngrams(data), order=2) + _normalise_rows(similar_jobs(data), order=2)


def random_scores(data: JobSkills) -> Matrix:
    """Score at random from a fixed seed, as a floor for the others."""
    return np.random.default_rng(0).random((len(data.jobs), len(data.skills)))


SYSTEMS: dict[str, Callable[[JobSkills], Matrix]] = {
    "word overlap": word_overlap,
    "BM25": bm25,
    "character n-grams": character_ngrams,
    "popularity": popularity,
    "similar jobs": similar_jobs,
    "n-grams + similar jobs": ngrams_and_similar_jobs,
    "random": random_scores,
}


def spelling_grades(data: JobSkills) -> Iterator[tuple[int, int, int]]:
    """(job, skill, grade) from a judge that goes by spelling alone, and so favours the systems that do the same.

    It grades the skills that the job lists, and the ten whose letters are most like the advert's.
    """
    order = np.argsort(-character_ngrams(data, (3,)).round(9), kind="stable")
    for job, skills in enumerate(order.tolist()):
        grades = dict.fromkeys(np.flatnonzero(data.grades[job]).tolist(), 0)
        grades |= zip(skills, (3, 3, 3, 2, 2, 2, 1, 1, 1, 1), strict=False)
        yield from ((job, skill, grade) for skill, grade in grades.items())


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if word not in _STOP_WORDS]


def _ngrams(text: str, sizes: Sequence[int]) -> list[str]:
    padded = [f" {word} " for word in _words(text)]
    return [word[i : i + size] for word in padded for size in sizes for i in range(len(word) - size + 1)]


def _term_counts(data: JobSkills, tokenise: Callable[[str], list[str]]) -> tuple[Matrix, Matrix]:
    """Count terms in the jobs and in the skills, over one shared vocabulary."""
    bags = [Counter(tokenise(text)) for text in data.jobs + data.skills]
    # Sorted, because set order varies between processes and would change how sums round.
    columns = {term: column for column, term in enumerate(sorted({term for bag in bags for term in bag}))}
    counts = np.zeros((len(bags), len(columns)))
    for row, bag in enumerate(bags):
        counts[row, [columns[term] for term in bag]] = list(bag.values())
    return counts[: len(data.jobs)], counts[len(data.jobs) :]


def _ngram_vectors(data: JobSkills, sizes: Sequence[int] = _NGRAM_SIZES) -> tuple[Matrix, Matrix]:
    """Return unit-length TF-IDF vectors for the jobs and for the skills."""
    jobs, skills = _term_counts(data, lambda text: _ngrams(text, sizes))
    frequency = np.count_nonzero(jobs, axis=0) + np.count_nonzero(skills, axis=0)
    idf = np.log((len(jobs) + len(skills)) / frequency)
    return _normalise_rows(jobs * idf, order=2), _normalise_rows(skills * idf, order=2)


def _normalise_rows(matrix: Matrix, order: int) -> Matrix:
    norms = np.linalg.norm(matrix, ord=order, axis=1, keepdims=True)
    normalised: Matrix = matrix / np.where(norms > 0, norms, 1.0)
    return normalised
