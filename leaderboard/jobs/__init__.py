"""Lease, attempts and sweep for any row that is a job.

The database row is the job. A worker claims it with a conditional UPDATE that sets a lease, and renews the lease while
it works. It writes results and status in one transaction, which holds only if the lease is still its own.

A Celery message names no job. It wakes a worker, which takes the most urgent row, so uploads go ahead of re-scoring
and a lost or repeated message is harmless. Each worker also sweeps for rows that are due.

A bad file, or a lost upload, fails its job at once. A lost file that was derived from uploads is rebuilt, and the job
starts again. During an outage of storage, the disk or the database, a job waits for up to 24 hours and uses no
attempt. After any other fault it is tried again, three times in all.
"""
