import pytest

from catebench.core.paths import shareable, without_paths


@pytest.mark.parametrize(
    ("value", "shared"),
    [
        ("/home/a user/study.csv", "study.csv"),
        ("~/private/study.csv", "study.csv"),
        ("../../home/user/study.csv", "study.csv"),
        (r"C:\Users\a user\study.csv", "study.csv"),
        ("data/study.csv", "data/study.csv"),
        ("income / 1000 and km/h or a/b/c", "income / 1000 and km/h or a/b/c"),
        ({"files": ["/home/user/a.csv", 3]}, {"files": ["a.csv", 3]}),
    ],
)
def test_a_setting_keeps_no_path_from_outside_the_working_folder(folder, value, shared):
    assert shareable(value) == shared
    assert shareable(str(folder / "data" / "study.csv")) == "data/study.csv"


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("No such file: '/home/a user/x.csv'", "No such file: 'x.csv'"),
        ("cannot load (/home/user/lib/x.so): no", "cannot load (x.so): no"),
        ("1/2 of treated/control, see https://example.org/a/b", None),
    ],
)
def test_a_message_keeps_only_file_names(text, shared):
    assert without_paths(text) == (shared or text)
