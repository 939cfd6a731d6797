"""The base of every group of settings."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")


class Options(BaseModel):
    """Typed, frozen settings. A field's docstring is its entry in the parameter reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    def narrowed[Group: BaseModel](self, kind: type[Group], **changes: Any) -> Group:
        """Only the settings that `kind` has, with any changes. A cached call that is given no more
        than it reads is not repeated when another setting changes."""
        kept = {name: value for name, value in self if name in kind.model_fields}
        return kind.model_validate(kept | changes)


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Several = Annotated[list[T], BeforeValidator(listed), Field(min_length=1)]
"""One value or a list of them."""
