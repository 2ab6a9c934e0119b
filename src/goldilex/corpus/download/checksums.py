"""The lock file next to a manifest, with the first-seen checksums of downloads that have none."""

import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from goldilex.corpus.manifest import Download
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import replace_atomically
from goldilex.utils.urls import redact_url

logger = logging.getLogger(__name__)


class ChecksumLock:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            document = YAML(typ="base").load(path) if path.exists() else None
            self.entries = TypeAdapter(dict[str, dict[str, str]]).validate_python(document or {})
        except YAMLError, ValidationError:
            raise GoldilexError(f"{path} must map file names to `origin` and `sha256`") from None

    def get_checksum(self, name: str, download: Download) -> str | None:
        """An entry no longer applies once the manifest names another origin."""
        entry = self.entries.get(name, {})
        return entry.get("sha256") if entry.get("origin") == redact_url(download.origin) else None

    def record_checksums(self, files: Mapping[str, tuple[Download, Path]]) -> None:
        for name, (download, path) in files.items():
            with path.open("rb") as file:
                checksum = hashlib.file_digest(file, "sha256").hexdigest()
            self.entries[name] = {"origin": redact_url(download.origin), "sha256": checksum}
        try:
            with replace_atomically(self.path) as temporary_path:
                YAML().dump(self.entries, temporary_path)
        except OSError as error:
            logger.warning("Could not record checksums in %s: %s", self.path, error.strerror)
        else:
            logger.info(
                "Recorded the checksums of %s in %s; commit it", ", ".join(files), self.path
            )
