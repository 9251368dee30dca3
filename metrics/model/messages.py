"""The wording of every note and refusal.

Sites store codes with their data, so a released code keeps its name and asks for no new field.
"""

from typing import NamedTuple


class Message(NamedTuple):
    text: str
    from_judgments: str = ""  # Added only for those who may read the judgments.
    warning: bool = False


_ARGUMENTS = {
    "bad_choice": Message("unknown {what} {value:quoted}. Choose one of: {choices}."),
    "bad_threshold": Message(
        "a threshold must be a number above 0, not {value}. The default, 1e-9, means any grade above 0."
    ),
    "off_grid": Message("scores are not stored at threshold {value}. Choose one of: {levels}."),
    "unknown_metric": Message("unknown metric {name:quoted}. Choose from: {known}."),
    "needs_cutoff": Message("{name} needs a cutoff, such as {name}@10."),
    "takes_no_cutoff": Message("{name} takes no cutoff."),
    "bad_cutoff": Message("the cutoff in {name:quoted} must be between 1 and {most:,}."),
    "unknown_parameter": Message("{name:quoted} has no parameter {parameter:quoted}. Choose from: {known}."),
    "repeated_parameter": Message("{name:quoted} gives a parameter twice."),
    "bad_parameter": Message("in {name:quoted}, {parameter} must be {expected}."),
    "gain_too_large": Message("grade {top} has too large a gain for DCG. Use nDCG, or the linear gain."),
    "runs_need_names": Message("give the runs as a dict with at least one, such as {{'bm25': run}}."),
    "no_metrics": Message("name at least one metric."),
    "bad_argument": Message(
        "{what} must be a path, a nested dict, a data frame or a list of named tuples, not {kind}."
    ),
    "bad_columns": Message("write the columns as role=column, such as grade=final_rating,doc=2, not {text:quoted}."),
    "cancelled": Message("it was cancelled."),
    "failure": Message("{reason}"),
}

_FILES = {
    "unreadable": Message("cannot be opened ({reason})."),
    "empty": Message("there are no rows to read."),
    "damaged": Message("this {kind} file is cut off or damaged. Copy or save it again."),
    "not_text": Message("this is not text, nor any other format that Rankboard reads."),
    "mixed_encodings": Message(
        "this line is not UTF-8, though others are: {text:quoted}. "
        "Save the file as UTF-8 or, if all of it is in one code page, name that with --encoding."
    ),
    "other_encoding": Message("this text is neither UTF-8 nor Western European. Save the file as UTF-8."),
    "wrong_code_page": Message(
        "this line is not Unicode, and cannot be read as {name}: {text:quoted}. "
        "Name the file's code page with --encoding, or save the file as UTF-8."
    ),
    "over_limit": Message("{what} is over the limit of {limit:,} {unit} (the setting {setting})."),
    "bad_json": Message("this is not valid JSON ({reason}), near {text:quoted}."),
    "json_shape": Message("expected {expected}, but found {found}."),
    "field_count": Message(
        "expected {expected:field/fields} but found {found}: {text:quoted}. "
        "Each line needs every field, and an id can hold the separator only in quoted CSV."
    ),
    "open_quote": Message("a quote is opened and never closed: {text:quoted}. Close it or remove it."),
    "unknown_layout": Message("cannot tell what this line holds: {text:quoted}. Expected {expected}."),
    "blank_cell": Message("the {role} is missing. Fill it in or remove the row."),
    "not_a_number": Message("the {role} {text:quoted} is not a number. Correct it or remove the row."),
    "unclear_number": Message(
        "the {role} {text:quoted} could hold a decimal mark or a thousands separator. "
        "Save the numbers without thousands separators and with a decimal point."
    ),
    "bad_grade": Message(
        "the grade {text:quoted} is neither a finite number nor a known label. "
        "Use a number, or leave the cell blank for an unjudged document."
    ),
    "own_grade_words": Message(
        "the grades are the words {words:quoted}. If that is meant, give each word its number in the reading options "
        "(--grades WORD=NUMBER,...)."
    ),
    "run_as_judgments": Message(
        "this looks like a run ({evidence}), not judgments. Is it the wrong file, or are two the wrong way round?"
    ),
    "judgments_as_run": Message(
        "this looks like judgments ({evidence}), not a run. Is it the wrong file, or are two the wrong way round?"
    ),
    "which_column": Message("cannot tell which column is the {role}. Choose from {choices:quoted}."),
    "which_part": Message("cannot tell which {what} to read. Choose from {choices:quoted}."),
    "other_spreadsheet": Message(
        "this kind of spreadsheet, or one with a password, is not read. Save it as .xlsx or CSV."
    ),
    "wide_row": Message("a row holds far more than the {most:,} cells that a sheet can. Save the file again as CSV."),
    "long_list_cell": Message('this cell is too long for a list in Python\'s notation. Write it as JSON: ["a", "b"].'),
    "bad_xml": Message("this XML cannot be read: {reason}."),
    "no_such_column": Message("there is no column {name:quoted} to be the {role}. Choose from {choices:quoted}."),
    "same_column": Message("one column was chosen for two roles. Choose a different column for each."),
    "rank_or_score": Message(
        "cannot tell whether column {column} holds ranks (lowest first) or scores (highest first): {values}, ..."
    ),
    "repeated_pair": Message("document {doc:quoted} of query {query:quoted} is on both {first} and {second}."),
    "no_shared_query": Message(
        "none of the run's queries is in the judgments. Is it a run for another dataset? "
        "The run has ids such as {run_ids:quoted}.",
        "The judgments have {judged_ids:quoted}.",
    ),
}

_CHECKS = {
    "scores_rise": Message(
        "the values in column {column:quoted} rise down nearly every list, as distances do. Which order counts?"
    ),
    "distances_fall": Message(
        "the values in column {column:quoted} fall down nearly every list, as similarities do. Which order counts?"
    ),
    "scores_against_ranks": Message(
        "in nearly every query, the scores in column {column:quoted} put the results in the reverse order of column "
        "{ranks:quoted}. Which order counts?"
    ),
    "positions_or_scores": Message(
        "each row of the matrix holds different whole numbers below the number of targets. What are they?"
    ),
    "ids_as_labels": Message(
        "two matrices are read as labels and scores, but both of these look like ids. Give ids as "
        "{{query: [ids]}}, such as dict(enumerate(ids.tolist()))."
    ),
    "ids_in_other_column": Message(
        "the run's ids, such as {text:quoted}, are not judged, but another column has judged ones. Which are the "
        "documents?"
    ),
    "ids_with_suffixes": Message(
        "the run's ids, such as {text:quoted}, start with those of judged documents, but no one chunk separator cuts "
        "off the rest. Give each result its document's id, with at most one suffix."
    ),
    "candidate_count": Message(
        "query {query:quoted} ranks {count:,} candidates, so this file is for other judgments.",
        "Those have {expected:,}.",
    ),
    "ids_like_chunks": Message(
        "the run's ids, such as {text:quoted}, look like chunks of the judged documents. Should documents be scored?"
    ),
    "lists_in_judgments": Message(
        "some judged ids look like lists of the ids that the run has. Are they lists?", "One is {text:quoted}."
    ),
    "lists_in_run": Message("some of the run's ids, such as {text:quoted}, look like lists of judged ids. Are they?"),
    "ids_like_numbers": Message(
        "some of the run's ids, such as {theirs:quoted}, are judged only with or without leading zeros or thousands "
        "separators. Are they the same?",
        "The judgments have {ours:quoted}.",
    ),
    "rounded_ids": Message(
        "the {role} {text:quoted} looks like a long number that a spreadsheet has rounded, so that its last digits "
        "are lost. Save the file again with the ids as text."
    ),
    "which_grade": Message(
        "{count:document has/documents have} different grades for the same query. Which grade counts?",
        "The first is {doc:quoted} for query {query:quoted}, on {first} and {second}.",
    ),
    "read_differently": Message("an earlier release misread this file, and the scores still follow that reading."),
    "ids_as_numbers": Message("ids were compared as whole numbers.", "One was written as {text:quoted}."),
    "ids_recoded": Message(
        "one of the files was read in the wrong code page, so ids were compared in the right one. To show them "
        "rightly too, name it with --encoding.",
        "The run has {theirs:quoted} for {ours:quoted}.",
    ),
    "guessed_code_page": Message(
        "the file is not Unicode, and was read as {name}. If that garbles its text, name its code page with "
        "--encoding, or save it as UTF-8.",
        "One line was read as {text:quoted}.",
    ),
    "padding": Message("left out the id -1, with which a nearest-neighbour index fills a short list."),
    "blank_score_column": Message("the column of scores is empty, so the ranks give the order."),
    "equal_repeats": Message(
        "dropped {count:repeat/repeats} of a judgment with the same grade.",
        "The first is {doc:quoted} for query {query:quoted}, on {first} and {second}.",
    ),
    "first_repeats": Message("dropped {count:repeated judgment/repeated judgments}; the first grade counts."),
    "highest_repeats": Message("dropped {count:repeated judgment/repeated judgments}; the highest grade counts."),
    "highest_of_subtopics": Message(
        "the judgments have {count:subtopic/subtopics}. alpha_ndcg, err_ia and strec use a document's grade for each "
        "of them; to the other metrics, it has its highest grade."
    ),
    "scores_need_lines": Message(
        "this is one score on each line, with no ids. It can be scored only against the learning-to-rank file "
        "(grade qid:N ...) whose lines it follows."
    ),
    "score_count": Message(
        "there are {count:,} scores, which is not one for each line of the judgments.", "Those have {expected:,}."
    ),
    "other_accuracy": Message(
        "{name:quoted} has two meanings. For the share of queries with a relevant result in the top k, write hit@k. "
        "Rankboard lacks ir_measures' Accuracy, which compares pairs of results."
    ),
    "graded_rbp": Message(
        "on graded judgments, ir_measures' RBP weighs each result by its grade, and Rankboard's counts the relevant "
        "ones. For that, write rbp, or give a threshold, as in RBP(rel=1)."
    ),
    "binary_rbp": Message("RBP counts each relevant result as 1, whatever its grade."),
}

_MATRICES = {
    "bad_dataset": Message("{problem}."),
    "repeated_text": Message("the {what} {text:quoted} is at both index {first} and index {second}."),
    "bad_matrix": Message("a prediction matrix is one table of numbers, a row per query, but {problem}."),
    "missing_labels": Message("the score frame has no {what} for {texts:quoted}, which the dataset has."),
    "repeated_label": Message(
        "the score frame has more than one {what} for {text:quoted}. Keep one, or use the dataset's own order."
    ),
    "matrix_nan": Message("the score in row {row}, column {column} (counting from 0) is not a number."),
    "matrix_shape": Message(
        "the matrix is {found}, but the dataset needs {expected} (a row per query and a column per target)."
    ),
    "index_range": Message("the {what} index {key:quoted} is not between 0 and {last}, as the dataset's are."),
    "matrix_needs_dataset": Message(
        "a prediction matrix has no ids, so it can be scored only against a ranking dataset "
        "(JSON with query_texts, target_space and target_indices)."
    ),
}

_NOTES = {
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
    "no_texts_or_segments": Message(
        "has no column of texts, and its further columns ({columns:quoted}) give no segments or weights. "
        'Name the column of texts "text".'
    ),
    "texts_missing": Message("has no text for {count} of the {total:judged query/judged queries}."),
}

_FUSION = {
    "too_few_runs": Message("fusion needs at least two runs."),
    "runs_not_listed": Message("give the runs to fuse as a list, not as {kind}."),
    "bad_fusion_weights": Message(
        "give a weight for each of the {count} runs, from 0 to {most:,} and not all 0, unlike {text:quoted}."
    ),
    "fusion_needs_ids": Message(
        "a prediction matrix has no ids, so it can be fused only on a site, which has its dataset. Here, give the run "
        "as rows of query, document and score."
    ),
    "nothing_to_fuse": Message(
        "no other run has any of this run's queries. Is it for another dataset? It has ids such as {ids:quoted}."
    ),
    "fused_without": Message(
        "the run lacks {count} of the {total:query/queries}, such as {ids:quoted}. The other runs decide those.",
        warning=True,
    ),
    "unwritable_id": Message(
        "a TREC run cannot hold the id {text:quoted}, which has a tab or a line end, or would start a comment. "
        "Write to a file that ends in .parquet."
    ),
}

_TREC_EVAL = {
    "trec_eval_lacks": Message("Rankboard lacks {what}."),
    "unknown_trec_measure": Message(
        "trec_eval has no measure {name:quoted}. Parameters follow a full stop, as in P.5,10. Choose from: {known}."
    ),
    "bad_trec_parameters": Message("the parameters of {name} must be {expected}, not {text:quoted}."),
    "unused_parameters": Message("as in trec_eval, {request:quoted} is just {name}, which takes no parameters."),
    "later_parameters": Message(
        "as in trec_eval, {request:quoted} is ignored after {name}.{first}. Give all its parameters in one -m.",
        warning=True,
    ),
    "queries_left_out": Message(
        "the run lacks {count} of the {total:judged query/judged queries}, and the means leave those out. "
        "With -c, each scores 0.",
        "Missing: {ids:quoted}.",
        warning=True,
    ),
    "scored_as_one": Message(
        "the file holds several systems, such as {names:quoted}, and these scores are of their mixture. "
        "Choose one with --columns system=NAME.",
        warning=True,
    ),
}

_SEGMENTS = {
    "segments_of_others": Message(
        "none of its queries is judged, so its further columns are not used.",
        "It has {ids:quoted}, and the judgments have {judged_ids:quoted}.",
    ),
    "segments_missing": Message(
        "has no row for {count} of the {total:judged query/judged queries}, so they are blank in every column.",
        "For example {ids:quoted}.",
    ),
    "no_segments": Message(
        "no column gives segments. They come from named columns beside the id and the text, such as query_id, form."
    ),
    "segment_columns": Message("--by can take these columns (with their numbers of segments): {columns}."),
    "too_many_columns": Message("only the first {most} further columns are read. Remove those that you do not need."),
    "column_blank": Message(
        "the column {column:quoted} is not used: it is blank for every judged query, or holds lists or objects."
    ),
    "column_too_long": Message("the column {column:quoted} is not used: it has values of over {most} characters."),
    "column_too_varied": Message(
        "the column {column:quoted} is not used: it has {count:,} different values. Segments need at most {most}, or "
        "numbers only.",
        "{text:quoted} is not clearly a number.",
    ),
    "column_conflicts": Message(
        "the column {column:quoted} is not used: a query is in several rows, with different values. Keep one row.",
        "The first is {query:quoted}.",
    ),
    "bad_weights": Message(
        "the column {column:quoted} is not used: every judged query needs a weight of 0 or more, written with no "
        "thousands separator.",
        "Query {query:quoted} has {text:quoted}.",
    ),
    "zero_weights": Message("the column {column:quoted} is not used: every judged query has the weight 0."),
}

_ADDITIONS = {
    "foreign_judgments": Message("this looks like another dataset's judgments: {evidence}."),
    "doubtful_judgments": Message("this looks like a run, not judgments: {evidence}."),
    "texts_as_judgments": Message("this looks like the queries' texts, not judgments: {evidence}."),
    "rewritten_queries": Message(
        "this would add the query {theirs:quoted} beside {ours:quoted}, and every run would score 0 on it. "
        "A spreadsheet may have changed the ids."
    ),
    "which_scale": Message(
        "this dataset changes the grades of its files ({mapping}), but this file may have the new grades already: "
        "{evidence}. Say whether to change them (use_anyway) or to take them as they are (as_written)."
    ),
    "threshold_above_grades": Message(
        "no document is relevant from grade {threshold}, since the top grade is {top}. MAP and the other binary "
        "metrics would be 0 for every run. Give the dataset a threshold of its own, or lower the task's."
    ),
    "settings_proposed": Message(
        "the task's settings had been proposed from the earlier file, and now follow this one: {changes}.", warning=True
    ),
    "would_change_grades": Message(
        "a merge would change {count:,} of the {total:,} existing grades, and add {added:,}. Nothing is changed yet."
    ),
    "changed_grades": Message(
        "the merge changed {count:,} of the {total:,} existing grades, and added {added:,}.", warning=True
    ),
    "kept_grades": Message(
        "added {added:,}. In {count:pair/pairs} the file has another grade, and the existing one stays."
    ),
    "no_raters": Message(
        "found no raters. It needs a column that names each row's rater, such as rater or source, or a column of "
        "grades for each rater."
    ),
    "no_scale": Message("judging needs a scale of 2 to {most} grades. Give the grades labels, such as 2=relevant."),
    "blank_rater": Message("the row names no rater."),
    "too_many_judges": Message("that would be {count:,} judges, and a dataset can have {most}."),
    "no_shared_pair": Message("the two sets of judgments have no pair of query and document in common."),
    "additions_need_grades": Message("the dataset's judgments have grades, so additions need them too."),
    "additions_by_position": Message("a ranking dataset can replace judgments, but cannot be added to them."),
    "additions_outside": Message("the ranking dataset has no query or target at the positions {ids:quoted}."),
    "added_queries": Message(
        "added {count:new query/new queries}, on which a run without them scores 0.",
        "If a spreadsheet has changed the ids, correct them: {ids:quoted}.",
        warning=True,
    ),
}

_SUBMISSIONS = {
    "missing_listed_queries": Message(
        "the run lacks {count} of the {total:query/queries} in the queries file, such as {ids:quoted}. "
        "Any of them that is judged scores 0.",
        warning=True,
    ),
    "no_listed_query": Message(
        "none of the run's queries is in the queries file. Is it a run for another dataset? "
        "The run has ids such as {run_ids:quoted}, and the file {judged_ids:quoted}."
    ),
    "unlisted_queries": Message("the run has {count:query/queries} that the queries file lacks, such as {ids:quoted}."),
    "name_taken": Message(
        "another run here has the name {name:quoted}, which came from this run's file, so this one has a row of its "
        "own. To upload a new run of a system, give the system's name."
    ),
    "from_submission": Message("this run is {path:quoted} in {archive:quoted}, submission {submission}."),
    "file_not_used": Message("{path:quoted} was not used: {reason}.", warning=True),
    "other_language_pair": Message(
        "{path:quoted} was taken for the dataset {dataset:quoted}, though its name says {named:quoted}.", warning=True
    ),
    "datasets_missing": Message(
        "there is no file for {datasets:quoted}. An overall rank takes a run on every dataset that counts.",
        warning=True,
    ),
    "no_file_matches": Message(
        "no file is named after a dataset. It has {paths:quoted}; name them after {datasets:quoted}."
    ),
    "two_files_match": Message("both {paths:quoted} are named after the dataset {dataset:quoted}. Keep one."),
}

_READING_OPTIONS = {
    "bad_separator": Message("a chunk separator has at most {most} printable characters, unlike {text:quoted}."),
    "bad_regrading": Message("write the new grades as OLD=NEW, such as 1=4,2=3 or good=1, not {text:quoted}."),
    "bad_encoding": Message("there is no code page named {name:quoted}. Give one such as cp1250 or shift_jis."),
    "no_grades_to_change": Message("these judgments have none of the grades to be changed: {old:quoted}."),
    "regraded": Message("the grades were changed: {mapping}."),
    "filters_need_ids": Message(
        "a prediction matrix has no ids, so chunks, identical ids and excluded pairs cannot be applied to it. Give the "
        "run as rows of query, document and score."
    ),
    "chunks_merged": Message("each id was cut at its last {separator:quoted}, and a document's best chunk counts."),
    "excluded_results": Message("{count:result/results} of the run left it as excluded pairs."),
    "maybe_chunks": Message(
        "the run's ids look like chunks of the judged documents. To score documents, set the chunk separator to "
        "{separator:quoted} (--chunk-separator '{separator}').",
        warning=True,
    ),
    "returns_itself": Message(
        "in {count:query/queries}, the first result has the query's own id. BEIR leaves such results out, and MTEB "
        "does only for some tasks. To do so, ignore identical ids (--ignore-identical-ids).",
        warning=True,
    ),
}

MESSAGES = (
    _ARGUMENTS
    | _CHECKS
    | _FILES
    | _MATRICES
    | _NOTES
    | _READING_OPTIONS
    | _ADDITIONS
    | _SUBMISSIONS
    | _FUSION
    | _TREC_EVAL
    | _SEGMENTS
)
