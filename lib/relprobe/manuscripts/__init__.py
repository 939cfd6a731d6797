"""A user's own paper: from its file to what a Task 11 system reads, and on to a report."""
