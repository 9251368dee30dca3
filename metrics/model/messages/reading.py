"""Notes on how input was read and scored."""

from rankboard.metrics.model.messages.message import Message

READING = {
    "missing_queries": Message(
        "the run lacks {count} of the {total:judged query/judged queries}; each scores 0.",
        "Missing: {ids:quoted}.",
        warning=True,
    ),
    "extra_queries": Message(
        "ignored {count:query that has/queries that have} no judgments.", "For example {ids:quoted}."
    ),
    "repeated_documents": Message(
        "dropped {count:repeat/repeats} of a document within a query; its best place counts.",
        "The first is {doc:quoted} for query {query:quoted}, on {first} and {second}.",
        warning=True,
    ),
    "repeated_judgments": Message(
        "dropped {count:repeated judgment/repeated judgments}; the first grade counts.",
        "The first is {doc:quoted} for query {query:quoted}, on {first} and {second}.",
        warning=True,
    ),
    "conflicting_judgments": Message(
        "the repeats disagree on the grade of {count:document/documents}, so the order of the file decides scores. "
        "Keep one grade for each.",
        "The first is {doc:quoted} for query {query:quoted}, on {first} and {second}.",
        warning=True,
    ),
    "several_tags": Message(
        "the rows have several tags, such as {names:quoted}. They were read as one run, as they rank no query twice."
    ),
    "merged_systems": Message(
        "the file holds several systems, such as {names:quoted}, and these scores are of their mixture. "
        "Upload it again to get a run for each.",
        warning=True,
    ),
    "repeated_labels": Message("dropped {count:repeated label/repeated labels}; the first grade counts.", warning=True),
    "tied_scores": Message("{count:document shares/documents share} a {by} with another ({share}); {rule}."),
    "rank_against_score": Message(
        "the rank column disagrees with the scores in {count:query/queries}; the highest score ranks first.",
        "For example {ids:quoted}.",
        warning=True,
    ),
    "no_judged_documents": Message(
        "none of the run's documents has a judgment, so every score is 0. The run has ids such as {run_ids:quoted}.",
        "The judgments have {judged_ids:quoted}.",
        warning=True,
    ),
    "merged_texts": Message("merged {count:repeated text/repeated texts} among the {what}; the first of each stays."),
    "matrix_before_merge": Message(
        "the matrix has the dataset's shape from before repeated texts were merged; "
        "the first row and column of each merged group count."
    ),
    "blank_scores": Message(
        "left out {count:cell/cells} of the score frame: NaN means that the document was not returned for the query."
    ),
    "blank_grades": Message("left out {count:unrated row/unrated rows}: a blank grade means unjudged, not 0."),
    "chosen_part": Message("read the judgments in {part:quoted}, and not those in {others:quoted}."),
    "listed_ids": Message("read each cell of {column:quoted} as a list of ids parted by {mark:quoted}."),
    "spaced_ids": Message("read each cell of column {column:quoted} as a list of ids parted by spaces."),
    "ids_with_spaces": Message(
        'a cell of {column:quoted} that holds spaces was read as one id. If it is a list, write it as ["a", "b"].',
        "For example {doc:quoted}.",
        warning=True,
    ),
    "user_then_items": Message("read each line as a user or query, followed by its items."),
    "user_item_rating": Message("read the columns as user, item, rating and time. The time is not used."),
    "zero_columns": Message("the last two columns hold only zeros, so each line was read as a query and a document."),
    "padded_ids": Message(
        "some ids start with a zero. Ids are compared as text, so a run must write them in the same way.",
        "For example {text:quoted}.",
        warning=True,
    ),
    "sampled_judgments": Message(
        "read the columns as query, document, grade, sampling method and probability. The sampling weights are not "
        "used, so the scores are not estimates such as statAP."
    ),
    "bare_queries": Message("left out the rows that have a query and no document, from {first}."),
    "ids_like_lists": Message(
        "{count:document id looks/document ids look} like several in one, yet each was read as one id. "
        'If they are lists, write them as ["a", "b"].',
        "For example {doc:quoted}.",
        warning=True,
    ),
    "ids_like_texts": Message(
        "each query has one document, whose id reads like a sentence. Is this the file of query texts?", warning=True
    ),
    "file_order": Message("there is no score or rank, so the documents count in the order of the file."),
    "third_column_ranks": Message("the third column counts up, so it was read as ranks: the lowest comes first."),
    "third_column_scores": Message("the third column was read as scores: the highest comes first."),
    "matched_by_text": Message("the run names its queries by their text, so they were matched by that."),
    "maybe_swapped": Message(
        "the run's scores look like grades, and the judgments' grades like scores. Are the two files the "
        "wrong way round?",
        warning=True,
    ),
    "scores_like_grades": Message(
        "the run's scores are a few small whole numbers, as grades are. Is this the right file?", warning=True
    ),
    "copies_judgments": Message(
        "the run lists just, or nearly, what the judgments list or once listed, so its scores say nothing about a "
        "system. Is it the file of judgments?",
        warning=True,
    ),
    "mostly_unjudged": Message(
        "the comparison says little: unjudged documents count as not relevant, and the judged share of the top 10 is "
        "{share:.2f}, and {baseline:.2f} for the baseline.",
        warning=True,
    ),
    "poorly_judged": Message(
        "the score may be too low: unjudged documents count as not relevant, and the judged share of the top 10 is "
        "{share:.2f}, against {typical:.2f} for {others}.",
        warning=True,
    ),
    "rewritten_ids": Message(
        "a {role} looks as if Excel, R or pandas had rewritten it as a number or a date. "
        "Ids are compared as text, so it may match nothing.",
        "The first is {text:quoted}.",
        warning=True,
    ),
    "assumed_code_page": Message(
        "the file is not Unicode, so it was read as {name} (Western European). If it has another code page, some ids "
        "are garbled and match nothing: name it with --encoding, or save the file as UTF-8.",
        "One line was read as {text:quoted}.",
        warning=True,
    ),
    "stated_code_page": Message(
        "the file is not Unicode, so it was read as {name}, which was given with --encoding.",
        "One line was read as {text:quoted}.",
    ),
    "numbered_header": Message("line {line} only numbers the columns, so it was read as a header."),
    "grades_like_scores": Message(
        "there are {count:,} different grades, which is more like a run's scores. Is this the right file?", warning=True
    ),
    "other_dataset": Message(
        "these rankings may be for another dataset of the same size: their header names {theirs:quoted}.",
        "The dataset has {ours:quoted} there.",
        warning=True,
    ),
    "archive_runs": Message("this run came from {archive:quoted}, which made {count:run/runs}: {runs}."),
    "grade_words": Message("the grades are words, read as {mapping}."),
    "commented_rows": Message(
        "skipped {count:line that starts/lines that start} with # but would otherwise be read, from line {first}.",
        warning=True,
    ),
    "ungraded": Message("there are no grades, so each listed document is relevant and the threshold has no effect."),
    "above_top_grade": Message(
        "no document is relevant from {threshold}: the top grade is {top}. Every binary metric is 0.", warning=True
    ),
    "no_positive": Message(
        "at {threshold}, {count} of {total:query/queries} had no relevant document; such a query {rule}."
    ),
    "empty_mean": Message("at {threshold} no query is left to average, so the mean is given as 0.", warning=True),
    "above_max": Message("in {name}, every grade above max counts as max. The top grade is {top}.", warning=True),
    "no_subtopics": Message(
        "the judgments have no subtopics, so each query counts as having one in {names}, which then say nothing about "
        "diversity.",
        warning=True,
    ),
    "additions_lack_subtopics": Message("it has no subtopics, so alpha_ndcg, err_ia and strec do not use its grades."),
    "by_subtopic": Message(
        "the judgments have {count:subtopic/subtopics}. alpha_ndcg, err_ia and strec use a document's grade for each "
        "of them; to the other metrics, those are repeated judgments."
    ),
    "large_grades": Message(
        "grades go up to {top}, and with a gain of 2^grade - 1 the highest ones drown out the rest in nDCG. "
        "Consider linear gain (the trec_eval preset).",
        warning=True,
    ),
    "texts_passed_over": Message("a file of texts in the zip file was not used.", "{reason}", warning=True),
    "texts_not_used": Message("the file of {kind} was not used, and the judgments stand without it.", "{reason}", True),
    "texts_of_others": Message(
        "none of these {what} is in the judgments. Is it the file of another dataset?",
        "The judgments have {judged_ids:quoted}.",
    ),
    "judgments_as_texts": Message("this looks like judgments or a run, not ids with texts. Is it the wrong file?"),
    "segments_not_read": Message("the further columns of the queries give no segments.", "{reason}", warning=True),
    "segments_kept": Message(
        "gives no segments or weights, so those from {earlier} stay: {columns:quoted}.", "{reason}"
    ),
    "segments_replaced": Message("its segments and weights ({columns:quoted}) replace those from {earlier}."),
    "segments_dropped": Message(
        "these columns of {earlier} no longer give segments or weights: {columns:quoted}. To have them again, upload "
        "the queries with all their columns.",
        warning=True,
    ),
    "no_texts_or_segments": Message(
        "has no column of texts, and its further columns ({columns:quoted}) give no segments or weights. "
        'Name the column of texts "text".'
    ),
    "texts_missing": Message("has no text for {count} of the {total:judged query/judged queries}."),
}
