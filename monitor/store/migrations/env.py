"""Alembic's entry point. `Database` runs it on a connection of its own."""

from alembic import context

from monitor.store.tables import Table

context.configure(
    connection=context.config.attributes["connection"], target_metadata=Table.metadata, render_as_batch=True
)
with context.begin_transaction():
    context.run_migrations()
