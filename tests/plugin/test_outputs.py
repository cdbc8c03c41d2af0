"""The one rule by which files are replaced."""

import os
import shutil
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.authorship import RECORD
from flowstress.plugin.outputs import Outputs, write_file

NOBODY = 65534


@contextmanager
def ordinary_user():
    """A folder of one's own, without the administrator's right to write anywhere."""
    root = os.geteuid() == 0
    if root:
        os.setresuid(NOBODY, NOBODY, 0)
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    finally:
        if root:
            os.setresuid(0, 0, 0)


@given(st.lists(st.sampled_from(["write", "force", "edit", "delete", "remove"]), max_size=12))
def test_no_order_of_events_loses_a_users_words(events):
    with tempfile.TemporaryDirectory() as folder:
        path, theirs = Path(folder) / "deck.inp", None
        for number, event in enumerate(events):
            text = f"ours {number}\n"
            if event == "edit":
                with path.open("a") as stream:
                    stream.write(f"theirs {number}\n")
                theirs = path.read_text()
            elif event == "delete":
                path.unlink(missing_ok=True)
                theirs = None
            elif theirs and event != "force":
                with pytest.raises(FlowstressError, match="--force"):
                    write_file(path, text) if event == "write" else Outputs().remove([path])
                assert path.read_text() == theirs
            elif event == "remove":
                Outputs().remove([path])
                assert not path.exists()
            else:
                write_file(path, text, force=event == "force")
                theirs = None
                assert path.read_text() == text
        assert {file.name for file in Path(folder).iterdir()} <= {RECORD, path.name}


def test_an_edited_law_is_the_users_but_a_copy_is_still_ours(tc4, tmp_path):
    path, copy = tmp_path / "law.json", tmp_path / "elsewhere" / "law.json"
    tc4.save(path)
    copy.parent.mkdir()
    shutil.copy(path, copy)
    tc4.replace(name="new").save(copy)
    assert Law.load(copy).name == "new"
    path.write_text(path.read_text().replace('"name": "tc4"', '"name": "mine"'))
    with pytest.raises(FlowstressError, match="changed since"):
        tc4.save(path)
    tc4.save(path, force=True)
    assert Law.load(path).name == "tc4"


def test_an_unlisted_file_goes_only_if_nothing_of_it_is_lost(tmp_path):
    path = tmp_path / "deck.inp"
    path.write_text("a\nc\n")
    with pytest.raises(FlowstressError, match="not known"):
        write_file(path, "a\nb\n")
    write_file(path, "a\nb\nc\n")
    assert path.read_text() == "a\nb\nc\n"


def test_a_set_is_written_whole_or_not_at_all(tmp_path):
    first, second = tmp_path / "a.txt", tmp_path / "b.txt"
    outputs = Outputs([first, second])
    second.write_text("saved during the work")
    with pytest.raises(FlowstressError, match=r"b\.txt"):
        outputs.write({first: "1", second: "2"})
    assert list(tmp_path.iterdir()) == [second]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_file(path := tmp_path / "a.txt", "old")
    with pytest.raises(KeyboardInterrupt), Outputs().replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize("clear_first", [False, True])
def test_links_and_permissions_stay(tmp_path, link, clear_first):
    real, name = tmp_path / "store" / "a.txt", tmp_path / "a.txt"
    write_file(real, "old")
    real.chmod(0o640)
    link(name, real)
    outputs = Outputs([name], force=link is Path.hardlink_to)
    if clear_first:
        outputs.remove([name])
    outputs.write({name: "new"})
    assert real.read_text() == "new" and name.samefile(real)
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


@pytest.mark.skipif(os.geteuid() != 0, reason="only an administrator can give a file away")
def test_the_owner_stays(tmp_path):
    write_file(path := tmp_path / "a.txt", "old")
    os.chown(path, NOBODY, NOBODY)
    write_file(path, "new")
    assert (path.stat().st_uid, path.stat().st_gid) == (NOBODY, NOBODY)


def test_what_force_does_not_replace(tmp_path):
    data = tmp_path / "data"
    (data / "hot").mkdir(parents=True)
    for name in ("data/hot/1.csv", "outside.csv", "layout.toml", "locked.txt"):
        (tmp_path / name).write_text("theirs")
    (data / "2.csv").symlink_to(tmp_path / "outside.csv")
    (tmp_path / "alias").hardlink_to(tmp_path / "layout.toml")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "locked.txt").chmod(0o444)
    write_file(data / "tests.csv", "ours, but read as data")
    os.mkfifo(tmp_path / "pipe")
    causes = dict.fromkeys(["data/hot/1.csv", "data/tests.csv", "outside.csv", "alias"], "an input")
    causes |= {"locked.txt": "read-only", "pipe": "a pipe", "data": "a folder"}
    causes |= {"loop": "cannot be written", "locked.txt/a/b": "this is a file"}
    causes["x" * 300] = "cannot be written"
    for name, cause in causes.items():
        with pytest.raises(FlowstressError, match=cause):
            Outputs([tmp_path / name], inputs=[data, tmp_path / "layout.toml", None], force=True)


def test_a_law_may_be_kept_among_its_data(tmp_path):
    for text in ("first", "second"):
        Outputs(inputs=[tmp_path]).write({tmp_path / "law.json": text})
    assert (tmp_path / "law.json").read_text() == "second"


def test_two_names_of_one_file_are_refused(tmp_path):
    (tmp_path / "b").symlink_to("a")
    with pytest.raises(FlowstressError, match="same file"):
        Outputs([tmp_path / "a", tmp_path / "b"])


def test_a_closed_folder_is_found_before_the_work():
    with ordinary_user() as folder:
        Outputs([folder / "new" / "law.json"])
        assert not list(folder.iterdir())
        for mode in (0o555, 0o000):
            folder.chmod(mode)
            with pytest.raises(FlowstressError, match="cannot be written"):
                Outputs([folder / "new" / "law.json"], force=True)
        folder.chmod(0o755)


def test_jobs_side_by_side_keep_each_others_records(tmp_path):
    paths = [tmp_path / f"{i}.txt" for i in range(64)]
    for run in range(2):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(write_file, paths, [f"{path} {run}" for path in paths]))
    assert all(path.read_text().endswith(" 1") for path in paths)


def test_the_record_of_a_long_run_stays_small(tmp_path):
    write_file(tmp_path / "early.txt", "first")
    for step in range(1200):
        write_file(tmp_path / "history.csv", str(step))
    assert (tmp_path / RECORD).stat().st_size < 40_000
    write_file(tmp_path / "early.txt", "second")
