"""The interface of every format's reader."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from goldilex.corpus.pairs import Pair


class Reader(ABC):
    """Each iteration reads the file again. A missing translation is a blank side."""

    # For a table, the source and target columns: their names, or else their numbers from 1.
    column_names: tuple[int | str, ...] = ()

    @abstractmethod
    def __iter__(self) -> Iterator[Pair]: ...

    def locate_pair(self, index: int) -> str:
        """Describe the position in the file of the pair with this zero-based `index`."""
        return f"pair {index + 1}"
