"""The files of a corpus. Archive members are streamed, never extracted to disk."""

import bz2
import gzip
import lzma
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from goldilex.utils.errors import GoldilexError
from goldilex.utils.lines import decode_lines

COMPRESSED_FILE_OPENERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".bz2": bz2.open,
    ".zst": zstd.open,
}
TAR_SUFFIXES = (".tar", ".tgz", ".txz", *(f".tar{suffix}" for suffix in COMPRESSED_FILE_OPENERS))

# A guard against decompression bombs. Natural text has a compression ratio of 3 to 30.
MAX_COMPRESSION_RATIO, MIN_SIZE_LIMIT_BYTES = 100, 250_000_000


@dataclass
class Entry:
    """A file or archive member, which is decompressed when it is opened."""

    stored_name: PurePosixPath  # Relative to the corpus. An archive counts as a directory.
    path: Path  # As a manifest names it. An archive counts as a directory.
    label: str  # Identifies the file in messages.
    max_bytes: int
    open_stored: Callable[[], AbstractContextManager[Any]]
    is_verified: bool = False

    @property
    def is_compressed(self) -> bool:
        return self.stored_name.suffix.lower() in COMPRESSED_FILE_OPENERS

    @property
    def name(self) -> PurePosixPath:
        return self.stored_name.with_suffix("") if self.is_compressed else self.stored_name

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    def verify_integrity(self) -> None:
        """Raise if a compressed file is truncated or too large, before any slower processing."""
        if self.is_compressed and not self.is_verified:
            with self._open_unverified() as stream:
                _read_to_end(stream, self)
            self.is_verified = True

    def open(self) -> AbstractContextManager[BufferedReader]:
        self.verify_integrity()
        return self._open_unverified()

    def read_lines(
        self, encoding: str | None, encoding_parameter: str = "corpus.encoding"
    ) -> Iterator[str]:
        with self.open() as stream:
            yield from decode_lines(stream, self.label, encoding, encoding_parameter)

    def enforce_size_limit(self, byte_count: int) -> None:
        if byte_count > self.max_bytes:
            raise GoldilexError(
                f"{self.label}: decompressed size exceeds the limit of {self.max_bytes:,} bytes; "
                "extract it first"
            )

    @contextmanager
    def _open_unverified(self) -> Iterator[BufferedReader]:
        decompress = COMPRESSED_FILE_OPENERS.get(self.stored_name.suffix.lower(), nullcontext)
        with (
            _convert_read_errors(self.label),
            self.open_stored() as stored,
            decompress(stored) as stream,
        ):
            yield stream if isinstance(stream, BufferedReader) else BufferedReader(stream)


def create_entry(path: Path, name: str | None = None) -> Entry:
    max_bytes = max(MIN_SIZE_LIMIT_BYTES, MAX_COMPRESSION_RATIO * path.stat().st_size)
    return Entry(
        PurePosixPath(name or path.name), path, str(path), max_bytes, partial(path.open, "rb")
    )


def get_single_entry(path: Path) -> Entry:
    """Return the entry for a file, a pipe, or an archive with exactly one member."""
    entries = list_entries(path) if path.is_file() else [create_entry(path)]
    if len(entries) != 1:
        raise GoldilexError(f"{path} must contain one file, not {len(entries)}")
    return entries[0]


def list_entries(path: Path, name: str | None = None) -> list[Entry]:
    """Return the entry for a plain file, or the entries in a directory or an archive."""
    if path.is_dir():
        names = {file: file.relative_to(path).as_posix() for file in list_files(path)}
        return [entry for file, name in names.items() for entry in list_entries(file, name)]
    if not path.is_file():
        raise GoldilexError(f"{path} must be a file or directory, since it is read more than once")
    archive_entry = create_entry(path, name)
    if not _has_members(archive_entry):
        return [archive_entry]
    with _convert_read_errors(archive_entry.label):
        members = dict(
            (_list_zip_members if archive_entry.suffix == ".zip" else _list_tar_members)(
                path, archive_entry
            )
        )
    return [
        Entry(
            archive_entry.stored_name / member.lstrip("/"),
            path / member.lstrip("/"),
            f"{member} in {path}",
            archive_entry.max_bytes,
            opener,
        )
        for member, opener in sorted(members.items())
        if not any(map(_is_hidden, PurePosixPath(member).parts))
    ]


def list_top_level_entries(directory: Path) -> list[Entry]:
    """Return the files directly in `directory`, except for hidden files and archives."""
    files = (file for file in sorted(directory.iterdir()) if file.is_file())
    entries = (create_entry(file) for file in files if not _is_hidden(file.name))
    return [entry for entry in entries if not _has_members(entry)]


def is_archive(name: str) -> bool:
    return name.lower().endswith((".zip", *TAR_SUFFIXES))


def _has_members(entry: Entry) -> bool:
    """`tar` is also the code of Rarámuri, so only its content identifies `train.tar`."""
    if entry.suffix != ".tar":
        return is_archive(entry.stored_name.name)
    with entry._open_unverified() as stream:
        # A tar header is padded with NUL. Even UTF-32 text has only short runs of it.
        return b"\0" * 8 in stream.read(tarfile.BLOCKSIZE)


def list_files(directory: Path) -> list[Path]:
    paths = []
    for parent, subdirectories, files in os.walk(directory):
        subdirectories[:] = [name for name in subdirectories if not _is_hidden(name)]
        for link in filter(Path.is_symlink, (Path(parent, name) for name in subdirectories)):
            raise GoldilexError(
                f"{link} is a symbolic link to a directory, in which DVC detects no changes; "
                "link the individual files instead"
            )
        paths += [Path(parent, name) for name in files if not _is_hidden(name)]
    return sorted(filter(Path.is_file, paths))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX", "~$")) and name != ".."


def _list_zip_members(path: Path, archive_entry: Entry) -> Iterator[tuple[str, Any]]:
    @contextmanager
    def open_member(name: str) -> Iterator[IO[bytes]]:
        with ZipFile(path) as archive, archive.open(name) as stream:
            yield stream

    with ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    archive_entry.enforce_size_limit(sum(member.file_size for member in members))
    return ((member.filename, partial(open_member, member.filename)) for member in members)


def _list_tar_members(path: Path, archive_entry: Entry) -> Iterator[tuple[str, Any]]:
    @contextmanager
    def open_member(member: tarfile.TarInfo) -> Iterator[IO[bytes] | None]:
        with tarfile.open(path) as archive:
            yield archive.extractfile(member)

    with tarfile.open(path) as archive:
        byte_count = 0
        for member in archive:
            archive_entry.enforce_size_limit(
                byte_count := byte_count + member.size + tarfile.BLOCKSIZE
            )
            if member.isfile():  # A link could point outside the archive.
                yield member.name, partial(open_member, member)
        _read_to_end(archive.fileobj, archive_entry)  # The checksum is at the end of the stream.


def _read_to_end(stream: Any, entry: Entry) -> None:
    while stream.read(2**20):
        entry.enforce_size_limit(stream.tell())


@contextmanager
def _convert_read_errors(label: str) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    # An encrypted zip file, or an unknown compression method, raises RuntimeError.
    except (
        OSError,
        EOFError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zstd.ZstdError,
        BadZipFile,
        tarfile.TarError,
    ) as error:
        problem = str(error).partition("\n")[0].rstrip(":")
        raise GoldilexError(f"{label} is corrupt or has the wrong extension: {problem}") from None
