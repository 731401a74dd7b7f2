from pathlib import Path

import pytest

from nightcheck.tasks.files.tree import OutsideError, Tree
from nightcheck.tasks.files.workdir import Workdir
from support.suites import write_files


@pytest.fixture
def tree():
    Path("secret").write_text("not for the trial")
    write_files("repo", {"src/a.py": "a", ".env": "b", ".git/HEAD": "c", "notes/x.md": "d"})
    links = {"lib": "src", "out": "../secret", "far": Path("secret").resolve(), "loop": "loop"}
    for name, target in (links | {"near": Path("repo/src/a.py").resolve()}).items():
        Path("repo", name).symlink_to(target)
    return Tree.scan(Path("repo"), exclude=["notes/"])


@pytest.mark.parametrize("path", ["src/a.py", "./src//a.py", "src/../src/a.py", "lib/a.py", "near"])
def test_a_path_within_the_tree_is_followed(tree, path):
    assert tree.read(path) == b"a"


@pytest.mark.parametrize("path", ["../secret", "src/../../secret", "out", "far", "/etc", "loop"])
def test_a_path_out_of_the_tree_is_not_read(tree, path):
    with pytest.raises(OutsideError):
        tree.read(path)


def test_a_copy_has_no_history_no_excluded_file_and_no_way_out(tree):
    workdir = Workdir(tree)
    assert sorted(path.name for path in workdir.path.iterdir()) == [".env", "lib", "near", "src"]
    (workdir.path / "near").write_text("changed")
    assert Path("repo/src/a.py").read_text() == "a"


def test_what_a_trial_changed_outlasts_its_workdir(tree):
    workdir = Workdir(tree)
    write_files(workdir.path, {"src/a.py": "b", "new.txt": "new", "src/__pycache__/a.pyc": ""})
    (workdir.path / ".env").unlink()
    changes = workdir.changes()
    workdir.remove()
    assert {path: entry and entry.read() for path, entry in changes.items()} == {
        ".env": None,
        "new.txt": b"new",
        "src/a.py": b"b",
    }
    assert not workdir.path.exists()
