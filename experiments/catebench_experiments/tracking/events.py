"""What the jobs of one command say as they go. It passes through files, so any launcher works."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Event = dict[str, Any]


@dataclass(frozen=True)
class Events:
    """A file of JSON lines for each job, which only that job writes."""

    folder: Path

    def write(self, job: str, kind: str, content: Event) -> None:
        with (self.folder / job).open("a", encoding="utf-8") as file:
            file.write(json.dumps({"kind": kind, **content}) + "\n")

    def since(self, positions: dict[str, int]) -> Iterator[tuple[str, list[Event]]]:
        """Each job's whole lines after its position, which then moves on."""
        for path in sorted(self.folder.glob("*")):
            if path.stat().st_size > (start := positions.get(path.name, 0)):
                with path.open("rb") as file:
                    file.seek(start)
                    *lines, rest = file.read().split(b"\n")
                    positions[path.name] = file.tell() - len(rest)
                yield path.name, [json.loads(line) for line in lines]

    def take(self, prefix: str) -> list[Event]:
        """The events of the jobs whose names start so, which are then gone."""
        taken = []
        for job, events in list(self.since({})):
            if job.startswith(prefix):
                taken += events
                (self.folder / job).unlink()
        return taken
