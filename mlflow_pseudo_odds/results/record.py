"""The base of everything that is stored as JSON."""

from typing import Annotated, Any, Final, Literal

from pydantic import (
    AliasChoices,
    AliasGenerator,
    BaseModel,
    ConfigDict,
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from mlflow_pseudo_odds.scales import SCALES, Scale

FORMAT_VERSION: Final = 2
FormatVersion = Literal[1, 2]

# A feature's value or a class. Dates are ISO 8601 text.
Value = bool | int | float | str
Slug = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)?$")]  # never a path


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
