"""Bring the runs of one MLflow database into another, with their ids and all that they hold."""

import sqlite3
from contextlib import closing
from pathlib import Path


def merge(source: Path, target: Path) -> None:
    """Both must have the same schema. Experiments of one name become one; `source` is only read."""
    with closing(sqlite3.connect(target, timeout=60)) as connection, connection:
        connection.execute("ATTACH DATABASE ? AS old", (str(source),))
        connection.execute(
            """CREATE TEMP TABLE ids AS SELECT theirs.experiment_id AS was, coalesce(
                   (SELECT experiment_id FROM main.experiments WHERE name = theirs.name),
                   theirs.experiment_id + (SELECT max(experiment_id) FROM main.experiments)
               ) AS becomes FROM old.experiments AS theirs"""
        )
        tables = connection.execute("SELECT name FROM old.sqlite_master WHERE type = 'table'")
        for (table,) in tables.fetchall():
            names = [row[1] for row in connection.execute(f'PRAGMA old.table_info("{table}")')]
            columns = [f'"{name}"' for name in names]
            moved = "(SELECT becomes FROM ids WHERE was = experiment_id)"
            values = [moved if column == '"experiment_id"' else column for column in columns]
            connection.execute(
                f'INSERT OR IGNORE INTO main."{table}" ({", ".join(columns)}) '
                f'SELECT {", ".join(values)} FROM old."{table}"'
            )
