"""What a report was made from."""

from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from goldilex.reporting.comparison import format_values


@dataclass(frozen=True)
class Provenance:
    corpus: str
    # A single run's report has none of the next four, since DVC reuses it across commits.
    name: str | None = None
    commit: str | None = None  # With the suffix -dirty if the work tree had edits.
    overrides: dict[str, Any] = field(default_factory=dict)
    experiments: list[str] = field(default_factory=list)
    version: str = field(default_factory=lambda: version("goldilex"))

    def format_fields(self) -> dict[str, str]:
        fields = {
            "Sweep": self.name,
            "Corpus": self.corpus,
            "Overrides": format_values(self.overrides),
            "Commit": self.commit,
            "Goldilex": self.version,
            "Experiments": " ".join(self.experiments),
        }
        return {name: text for name, text in fields.items() if text}
