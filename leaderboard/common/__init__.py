"""What every part of the site uses: errors, edits, the audit log, idempotency, escaping and stored files."""
