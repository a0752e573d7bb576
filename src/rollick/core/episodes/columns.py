"""Tables whose columns are arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rollick.core.steps import Flags, Ints


@dataclass(frozen=True)
class Columns:
    """The base of tables, whose fields are arrays of one length."""

    def __post_init__(self) -> None:
        if len(set(map(len, vars(self).values()))) > 1:
            raise ValueError("has columns of different lengths")

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Flags | Ints | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """Give the rows of one table after those of another."""
        if not tables:
            return cls()
        columns = zip(*(vars(table).values() for table in tables), strict=True)
        return cls(*map(np.concatenate, columns))
