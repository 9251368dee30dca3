"""Lease, attempts and sweep for any row that is a job."""
