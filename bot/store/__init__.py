"""The records: tables, migrations, the inbox and the outbox."""
