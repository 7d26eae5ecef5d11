"""The records: tasks, runs, their events, spend and waits, and the inbox and outbox."""
