import json
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from catebench.results import own_files

NAMES = st.sampled_from(["a.csv", "paper/b.tex", "a.catebench.csv"])
WRITE = st.tuples(st.sets(st.sampled_from(["a.csv", "paper/b.tex"])), st.integers(0, 8))


@given(st.lists(NAMES | WRITE, max_size=8))
def test_over_any_edits_and_kills_a_users_file_stays_and_none_of_ours_goes_stale(steps):
    with tempfile.TemporaryDirectory() as name:
        out, mine, write_whole = Path(name), {}, own_files._write_whole
        path = out / "record.json"
        (out / "paper").mkdir()

        def write(files, writes_before_kill):
            def killed(*arguments):
                if patch.call_count > writes_before_kill:
                    raise KeyboardInterrupt
                write_whole(*arguments)

            old = json.loads(path.read_text()) if path.exists() else None
            patched = mock.patch.object(own_files, "_write_whole", side_effect=killed)
            with own_files.locked(out), patched as patch, suppress(KeyboardInterrupt):
                own_files.write_files(out, path, old, {}, files)

        for number, step in enumerate(steps):
            if isinstance(step, str):
                mine[step] = f"edit {number}".encode()
                (out / step).write_bytes(mine[step])
            else:
                write({name: f"{name} {number}".encode() for name in step[0]}, step[1])
        write({"a.csv": b"last"}, 99)

        ours = own_files.intact(out, json.loads(path.read_text()), "a.csv")
        files = [*out.glob("*.csv"), *out.glob("paper/*")]
        present = {file.relative_to(out).as_posix(): file.read_bytes() for file in files}
        assert present == mine | {ours.name: b"last"} and ours.name not in mine
