"""Finding what students have handed in, in the forms that they really hand it in."""

import ast
import re
import tempfile
import textwrap
import zipfile
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import nbformat

MAX_BYTES = 50_000_000  # of one notebook or script
MAX_UNPACKED = 2_000_000_000  # bytes, of all the zips together
MAX_STUDENT_ZIP = 200_000_000  # bytes, of a zip that is among the hand-ins
MAX_FILES = 20_000  # in one zip
MAX_NESTING = 3  # of zips in zips
BYSTANDERS = (".", "__MACOSX", "__pycache__")  # Jupyter's checkpoints, and what macOS and Python add
UNMARKABLE = (".7z", ".doc", ".docx", ".gz", ".html", ".pdf", ".rar", ".tar", ".tgz")


class HandIn(NamedTuple):
    """A row of the table: a file to mark, or else the reason why there is none."""

    name: str
    file: Path | None
    why_not: str = ""


def is_notebook(file: Path) -> bool:
    """Browsers and mail programs add .txt or .json to a notebook's name."""
    return bool(re.search(r"\.ipynb( ?\(\d+\))?(\.txt|\.json)?$", file.name.lower()))


def code_cells(file: Path) -> list[str]:
    """A notebook's code. In a script each statement is a cell, so that an error in one does not lose the rest."""
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is over {MAX_BYTES // 1_000_000} MB")
    text = file.read_text(encoding="utf-8-sig")
    if is_notebook(file):
        return [cell.source for cell in nbformat.reads(text, as_version=4).cells if cell.cell_type == "code"]
    try:
        return [ast.unparse(statement) for statement in ast.parse(text).body]
    except SyntaxError:  # it may have been saved from a notebook, magics and all
        return re.split(r"(?m)^# ?(?:%%|In\[).*", text)


def find_handins(source: Path, scratch: Path, ignored: Collection[Path] = ()) -> list[HandIn]:
    """Every hand-in in a folder or a zip. Zips are unpacked into `scratch`."""
    search = _Search(scratch, ignored)
    if source.is_file() and source.suffix.lower() == ".zip":
        source = search.unpack(source, MAX_UNPACKED)
    if not source.is_dir():
        raise ValueError(f"{source} is not a folder or a zip")
    return search.folder(source, PurePosixPath(), nesting=0)


class _Search:
    def __init__(self, scratch: Path, ignored: Collection[Path]) -> None:
        self.scratch = scratch
        self.ignored = ignored
        self.room = MAX_UNPACKED

    def folder(self, folder: Path, name: PurePosixPath, nesting: int) -> list[HandIn]:
        entries = [path for path in sorted(folder.iterdir()) if self.is_wanted(path)]
        own = _markable(entries)
        is_one_student_s = bool(own) and bool(name.parts)  # then whatever else is here is data
        rows = []
        for path in entries:
            if path in own:
                rows.append(HandIn(str(name / path.name), path))
            else:
                inside = self.other(path, name / path.name, nesting, is_alone=len(entries) == 1)
                rows += [row for row in inside if row.file or not is_one_student_s]
        return rows

    def is_wanted(self, path: Path) -> bool:
        is_foreign = (path / "pyvenv.cfg").exists() or (path.is_symlink() and path.is_dir())
        return not (path.name.startswith(BYSTANDERS) or is_foreign or path.resolve() in self.ignored)

    def other(self, path: Path, name: PurePosixPath, nesting: int, is_alone: bool) -> list[HandIn]:
        """The rows for something that is not itself a notebook or a script."""
        if path.suffix.lower() == ".zip" and path.is_file():
            try:
                if nesting == MAX_NESTING:
                    raise ValueError(f"it is inside {MAX_NESTING} other zips")
                is_everyone_s = is_alone and len(name.parts) == 1
                path = self.unpack(path, MAX_UNPACKED if is_everyone_s else MAX_STUDENT_ZIP)
                nesting += 1
            except ValueError as error:
                return [HandIn(str(name), None, str(error))]
        if path.is_dir():
            held = textwrap.shorten(", ".join(sorted(file.name for file in path.iterdir())), 100) or "nothing"
            nothing = HandIn(str(name), None, f"no notebook or script: it holds {held}")
            return self.folder(path, name, nesting) or [nothing]
        if path.suffix.lower() in UNMARKABLE:
            return [HandIn(str(name), None, f"a {path.suffix} file cannot be marked")]
        return []

    def unpack(self, file: Path, limit: int) -> Path:
        """zipfile keeps to each member's stated size, makes no links, and drops any / or .. that would escape."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        limit = min(limit, self.room)
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
                if size > limit or len(archive.infolist()) > MAX_FILES:
                    raise ValueError(f"it holds over {limit // 1_000_000:,} MB or {MAX_FILES:,} files")
                self.room -= size
                archive.extractall(folder)
        except Exception as error:  # a damaged or encrypted zip can fail in many ways
            raise ValueError(f"{file.name} could not be unpacked: {error}") from error
        return folder


def _markable(entries: list[Path]) -> list[Path]:
    """The notebooks, and the scripts that nothing beside them imports."""
    code = [
        path for path in entries if path.is_file() and (is_notebook(path) or path.suffix.lower() == ".py")
    ]
    text = b"\n".join(file.read_bytes() for file in code if file.stat().st_size <= MAX_BYTES)
    lines = re.findall(
        r"\b(?:import [\w., ]+|from [\w.]+ import|run [\w.]+)",
        text.replace(b"\\n", b"\n").decode(errors="replace"),
    )
    imported = {"__init__", *re.findall(r"\w+", " ".join(lines))}
    return [file for file in code if is_notebook(file) or file.stem not in imported]
