"""NIST's trec_eval 10, on our judged ranks: its measures, their names, and the lines that it prints."""
