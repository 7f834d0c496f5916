"""The base of everything that is stored as JSON."""

from typing import Annotated, Any, Final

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

FORMAT_VERSION: Final = 1

# A feature's value or a class. Dates are ISO 8601 text.
Value = bool | int | float | str
Slug = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)?$")]  # never a path

# A regression has no odds. The code keeps one set of names; files get the fitting ones.
REGRESSION_KEYS = {
    "pseudo_odds": "effect_curve",
    "odds_ratio": "effect",
    "odds_ratio_per_unit": "effect_per_unit",
    "all_rows_odds_ratio": "all_rows_effect",
    "less_clipped_odds_ratio": "less_clipped_effect",
    "missing_odds_ratio": "missing_effect",
    "total_odds_ratio": "total_effect",
    "odds_min": "effect_min",
    "odds_min_at": "effect_min_at",
    "odds_max": "effect_max",
    "odds_max_at": "effect_max_at",
}


def stored_key(name: str, regression: bool) -> str:
    return REGRESSION_KEYS.get(name, name) if regression else name


class Record(BaseModel):
    model_config = ConfigDict(
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        protected_namespaces=(),
        alias_generator=AliasGenerator(
            validation_alias=lambda name: AliasChoices(name, stored_key(name, regression=True))
        ),
    )

    def as_stored(self, regression: bool) -> dict[str, Any]:
        return self.model_dump(context={"regression": regression})

    @model_serializer(mode="wrap")
    def _with_stored_keys(
        self, dump: SerializerFunctionWrapHandler, info: SerializationInfo
    ) -> dict[str, Any]:
        regression = bool(info.context and info.context["regression"])
        return {stored_key(name, regression): value for name, value in dump(self).items()}
