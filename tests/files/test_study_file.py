import pytest

from catebench import InputError
from catebench.files.loading import load_study


def test_a_study_file_runs_no_code(tmp_path):
    (tmp_path / "study.yaml").write_text(f"path: !!python/object/apply:os.mkdir ['{tmp_path}/ran']")
    with pytest.raises(InputError, match="Cannot read"):
        load_study(study=str(tmp_path / "study.yaml"))
    assert not (tmp_path / "ran").exists()
