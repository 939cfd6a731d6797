"""The typed settings of one data set: the arguments of `load_dataset`."""

from collections.abc import Mapping
from typing import Any

from pydantic import PositiveInt, model_validator

from relprobe.data.columns import Ends
from relprobe.options import Options


class Data(Options):
    """One data set. A bare name or path stands for `source`; a list gives several data sets."""

    source: str | None = None
    """`sample`, `wiki80`, `wiki80-full`, `semeval2010`, `tacred`, `mr`, a folder of splits, or
    one file to split."""
    test: str | None = None
    """A file that replaces the test split. Without `source`, it is all the data."""
    validation: str | None = None
    """A file that replaces the validation split."""
    negative: str | None = None
    """The label that means "no relation". By default a usual one, if the data has it."""
    limit: PositiveInt | None = None
    """The most sentences kept of each split, for a quick trial."""
    label_map: dict[str, str] | list[str] | str | None = None
    """New labels: `{old: new}`, the names of the labels 0, 1, 2..., or a file that holds either."""
    ends: Ends | None = None
    """Whether an entity's end is `inclusive` or `exclusive`, where the file does not show it."""
    skip_bad_rows: bool = False
    """Leave out the rows that cannot be read, and say how many they were."""
    both_orders: bool = False
    """Give an annotated document's unrelated pairs in both orders, and each relation's reverse."""

    @model_validator(mode="before")
    @classmethod
    def _sample_by_default(cls, value: Any) -> Any:
        if isinstance(value, Mapping) and not (value.get("source") or value.get("test")):
            return {**value, "source": "sample"}
        return value
