"""Writing that never leaves half a file, and never takes a user's. See docs/outputs.md."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from flowstress.plugin import authorship
from flowstress.plugin.advice import option
from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.files import PathLike

Content = str | bytes
_ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


class Outputs:
    """The files of one job. Make it before the work starts: it refuses what cannot be written.

        outputs = Outputs([table, report], inputs=[*data, layout], force=force)
        ...
        outputs.write({table: text, report: page.html()})

    `inputs` are files or folders, and None is passed over. An input is never replaced. With
    `force`, any other file is; without it, only one that is still as flowstress wrote it.
    """

    def __init__(
        self,
        paths: Iterable[PathLike] = (),
        *,
        inputs: Iterable[PathLike | None] = (),
        force: bool = False,
    ) -> None:
        self._inputs = [Path(path) for path in inputs if path and Path(path).exists()]
        self._force = force
        self._removed: dict[Path, os.stat_result] = {}
        self._working: set[Path] = set()
        self._own = [Path(path) for path in paths]
        self.check(self._own)

    def check(self, paths: Iterable[PathLike]) -> None:
        """Raise an error unless each of these could be written now. Nothing is changed."""
        self._check(dict.fromkeys(map(Path, paths)))

    def check_working(self, paths: Iterable[Path]) -> None:
        """As `check`, for files that nobody edits: one that has changed is damaged, and may go."""
        paths = list(paths)
        self._working.update(paths)
        self.check(paths)

    def check_report(self, report: Path, *siblings: Path) -> None:
        """Several commands write a report.html. It is this one's if a sibling lies beside it."""
        if report.exists() and not (self._force or any(path.exists() for path in siblings)):
            raise _refusal(report, "another command's report would be lost")

    def write(self, contents: Mapping[Path, Content]) -> None:
        """Write all of these files, or none. Text is saved as UTF-8."""
        encoded = {
            Path(path): content.encode() if isinstance(content, str) else content
            for path, content in contents.items()
        }
        self._check(encoded)
        with ExitStack() as staged:
            for path, content in encoded.items():
                staged.enter_context(self._staging(path)).write_bytes(content)

    @contextmanager
    def replacing(self, path: Path) -> Iterator[Path]:
        """A temporary path for a library to write to, which then takes the place of `path`."""
        self.check([path])
        with self._staging(path) as temporary:
            yield temporary

    def remove(self, paths: Iterable[Path]) -> None:
        """Clear away an earlier run's files, under the rule for replacing them.

        Symbolic links stay. One of the job's own files keeps its hard links, by being emptied, and
        any file that is written again gets its permissions back.
        """
        present = [path for path in paths if path.exists()]
        self.check(present)
        for path in present:
            target = path.resolve()
            if (status := target.stat()).st_nlink > 1 and path in self._own:
                target.write_bytes(b"")
            else:
                self._removed[target] = status
                target.unlink()

    def offer(self, path: Path, text: str) -> bool:
        """Write a file for the user to edit, such as a case. False if theirs was kept instead."""
        try:
            self.write({path: text})
        except FlowstressError:
            if self._force or not path.is_file():
                raise
            return False
        return True

    def _check(self, contents: Mapping[Path, bytes | None]) -> None:
        targets: dict[Path, Path] = {}
        for path, content in contents.items():
            try:
                self._check_file(path, content)
            except OSError as error:
                raise FlowstressError(f"{path}: cannot be written: {error.strerror}") from error
            if (first := targets.setdefault(path.resolve(), path)) != path:
                raise FlowstressError(f"{path}: this is a link to the same file as {first}")
        for folder, path in {target.parent: path for target, path in targets.items()}.items():
            _check_folder(folder, path)

    def _check_file(self, path: Path, content: bytes | None) -> None:
        try:
            mode = path.stat().st_mode
        except (FileNotFoundError, NotADirectoryError):
            return
        if any(_is_part_of(path, given) for given in self._inputs):
            raise FlowstressError(f"{path}: this is an input; choose another name for the output")
        if not stat.S_ISREG(mode):
            what = "a folder" if stat.S_ISDIR(mode) else "a device or a pipe"
            raise FlowstressError(f"{path}: this is {what}; name a file to write")
        # The mode is read too, because the system lets an administrator write to anything.
        if not (mode & _ANY_WRITE and os.access(path, os.W_OK)):
            raise FlowstressError(
                f"{path}: this file is read-only; choose another name for the output, or make "
                "the file writable"
            )
        if self._force or authorship.is_ours(path, content):
            return
        if not authorship.is_listed(path):
            cause = "this file exists, and is not known to be flowstress's own"
        elif path not in self._working:
            cause = "this file has been changed since flowstress wrote it"
        else:
            return
        raise _refusal(path, cause)

    @contextmanager
    def _staging(self, path: Path) -> Iterator[Path]:
        target = path.resolve()  # A symbolic link stays, and its file is replaced.
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".flowstress-{os.urandom(6).hex()}{path.suffix[:16]}")
        try:
            yield temporary
            authorship.record(temporary, target)
            if target.exists() and target.stat().st_nlink > 1:
                # A renamed file would part from the other names of this one.
                shutil.copyfile(temporary, target)
                return
            if earlier := target.stat() if target.exists() else self._removed.get(target):
                _inherit(temporary, target, earlier)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def write_file(path: PathLike, content: Content, *, force: bool = False) -> None:
    """Write one file by the rules of `Outputs`."""
    Outputs(force=force).write({Path(path): content})


def _refusal(path: Path, cause: str) -> FlowstressError:
    return FlowstressError(
        f"{path}: {cause}; move it, choose another name for the output, or give "
        f"{option('force', True)} to replace it"
    )


def _is_part_of(path: Path, given: Path) -> bool:
    """A data folder's files are inputs, but for the laws and reports that were put among them."""
    if not given.is_dir():
        return path.samefile(given)
    if path.suffix.lower() != ".csv" and path.is_file() and authorship.is_ours(path):
        return False
    if any(file.exists() and path.samefile(file) for file in given.iterdir()):
        return True
    inside = path.parent.resolve().is_relative_to(given.resolve())
    return inside and path.is_file() and not authorship.is_ours(path)


def _check_folder(folder: Path, path: Path) -> None:
    """Only an attempt shows whether a file can be made, whatever the mount or the access list."""
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    if not nearest.is_dir():
        raise FlowstressError(f"{nearest}: this is a file; name a folder to write {path.name} in")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise FlowstressError(
            f"{path}: the folder {nearest} cannot be written to ({error.strerror}); choose "
            "another place for the output"
        ) from error


def _inherit(new: Path, old: Path, status: os.stat_result) -> None:
    """Give `new` the group, owner, access list and mode of `old`, as far as we are allowed."""
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError, AttributeError):  # Windows has no chown.
            os.chown(new, owner, group)
    with suppress(OSError):
        shutil.copystat(old, new)
        os.utime(new)
    with suppress(OSError):
        new.chmod(stat.S_IMODE(status.st_mode))
