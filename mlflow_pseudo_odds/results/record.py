"""The base of everything that is stored as JSON."""

from collections.abc import Sequence
from typing import Annotated, Any, Final, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import (
    AliasChoices,
    AliasGenerator,
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
)
from pydantic_core import CoreSchema, core_schema

from mlflow_pseudo_odds.scales import SCALES, Scale

FORMAT_VERSION: Final = 2
FormatVersion = Literal[1, 2]

# A feature's value or a class. Dates are ISO 8601 text.
Value = bool | int | float | str
Slug = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)?$")]  # never a path


class Lines(Sequence[list[float]]):
    """Equally long lists of numbers. Held as one array, they take a quarter of the memory."""

    def __init__(self, lines: ArrayLike) -> None:
        self._array = np.asarray(lines, float)

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, which: Any) -> Any:
        return self._array[which].tolist()

    def __repr__(self) -> str:
        return repr(self[:])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self[:] == other[:]

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        lists = handler.generate_schema(list[list[float]])
        return core_schema.no_info_wrap_validator_function(
            lambda given, checked: given if isinstance(given, cls) else cls(checked(given)),
            lists,
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda lines: lines[:], return_schema=lists
            ),
        )


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        protected_namespaces=(),
        alias_generator=AliasGenerator(
            validation_alias=lambda name: AliasChoices(
                *{scale().key(name): None for scale in SCALES.values()}
            )
        ),
    )

    def as_stored(self, scale: Scale) -> dict[str, Any]:
        return self.model_dump(context=scale.keys)

    @model_serializer(mode="wrap")
    def _with_stored_keys(
        self, dump: SerializerFunctionWrapHandler, info: SerializationInfo
    ) -> dict[str, Any]:
        if not info.context:
            return dump(self)
        return {info.context.get(name, name): value for name, value in dump(self).items()}
