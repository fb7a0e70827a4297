"""The files of a study folder: the page, the CSV file, the tables and the figures."""

import base64
import hashlib
import io
import os
import shutil
import tempfile
import time
import warnings
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gradless.data.csv_writing import write_csv
from gradless.data.wording import listing
from gradless.data.writing import atomic_write, check_output
from gradless.studies.reporting.document import Document, Picture, ReportTable
from gradless.studies.reporting.markup import to_latex, to_markdown
from gradless.studies.running.store import FILE_NAME, Store, writable_store

_ALWAYS_WRITTEN = ("results.csv", "report.html")


def prepare_folder(folder: Path, inputs: list[Path]) -> None:
    """Make the folder, or refuse now what would later fail or overwrite something that is not ours."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, and a study needs a folder.")
    if not (folder / FILE_NAME).exists():
        _refuse_others(folder, [*_ALWAYS_WRITTEN, "tables", "figures"])
    folder.mkdir(parents=True, exist_ok=True)
    for name in _ALWAYS_WRITTEN:
        check_output(folder / name, inputs)
    with writable_store(folder) as store:
        _refuse_others(folder, set(_ALWAYS_WRITTEN) - _our_files(store))


def write_folder(folder: Path, runs: pd.DataFrame, document: Document) -> None:
    """Write every output, and remove the tables and figures of an earlier report that this one lacks."""
    files = _contents(runs, document)
    digests = [_digest(content) for content in files.values()]
    with writable_store(folder) as store:
        earlier, known = _our_files(store), (store.note("digests") or []) + digests
        _refuse_others(folder, files.keys() - earlier)
        _keep(folder, [path for path in _found(folder, earlier) if _digest(path.read_bytes()) not in known])

        # Should the writing be cut short, the old files and the new are both known as ours.
        store.set_notes(files=sorted(earlier | files.keys()), digests=known)
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            with atomic_write(folder / name) as file:
                file.write(content)
        for path in _found(folder, earlier - files.keys()):
            path.unlink()
        store.set_notes(files=list(files), digests=digests)


def _our_files(store: Store) -> set[str]:
    names = store.note("files")
    return {*names, *_ALWAYS_WRITTEN} if names else set()


def _found(folder: Path, names: set[str]) -> list[Path]:
    """Look the names up among the folder's files, so that no stored name can lead out of it."""
    paths = [*folder.glob("*"), *folder.glob("tables/*"), *folder.glob("figures/*")]
    return [path for path in paths if path.relative_to(folder).as_posix() in names and path.is_file()]


def _refuse_others(folder: Path, names: Iterable[str]) -> None:
    """The file system says what is taken, since on some `Results.csv` and `results.csv` are one file."""
    for name in sorted(names):
        if os.path.lexists(folder / name):
            raise FileExistsError(
                f"{folder / name} is not part of a study. Move it, or choose another folder."
            )


def _keep(folder: Path, edited: list[Path]) -> None:
    """Move files that are no longer as the study wrote them into a new folder."""
    if edited:
        kept = Path(tempfile.mkdtemp(prefix=time.strftime("kept-%Y-%m-%d-"), dir=folder))
        shutil.copymode(folder, kept)
        for path in edited:
            path.rename(kept / path.name)
        names = listing([path.name for path in edited], 3)
        warnings.warn(f"Moved to {kept}, since you may have edited them: {names}.", stacklevel=1)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _contents(runs: pd.DataFrame, document: Document) -> dict[str, bytes]:
    """Return each file by its name. No name comes from a user's label, so all are valid on every system."""
    write_csv(runs, buffer := io.BytesIO())
    files = {"results.csv": buffer.getvalue()}
    for item in (item for section in document.sections for item in section.items):
        if isinstance(item, Picture):
            files |= {f"figures/{item.name}.{kind}": content for kind, content in _rendered(item).items()}
        elif item.name:
            files[f"tables/{item.name}.md"] = to_markdown(item).encode()
            files[f"tables/{item.name}.tex"] = to_latex(item).encode()
    return {**files, "report.html": _page(document, files).encode()}


def _rendered(picture: Picture) -> dict[str, bytes]:
    from gradless.studies.reporting import drawing, plots

    with drawing.style():
        return drawing.as_files(picture.draw(plots))


def _page(document: Document, files: dict[str, bytes]) -> str:
    import jinja2

    def embedded(picture: Picture) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(files[f'figures/{picture.name}.svg']).decode()}"

    loader = jinja2.PackageLoader("gradless.studies.reporting", "templates")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["table"] = lambda item: isinstance(item, ReportTable)
    return environment.get_template("report.html").render(document=document, embedded=embedded)
