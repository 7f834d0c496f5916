"""The base of everything that users type: strict, and helpful about mistakes."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from mlflow_pseudo_odds.errors import PseudoOddsError, unknown


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        protected_namespaces=(),
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    @classmethod
    def parse(cls, given: Any) -> Self:
        """Validate, and report the first mistake without echoing the value."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            mistake = error.errors()[0]
            cause = mistake.get("ctx", {}).get("error")
            place = ".".join(map(str, mistake["loc"])) or cls.__name__.lower()
            if isinstance(cause, PseudoOddsError):
                message = f"In {place}: {cause}" if mistake["loc"] else str(cause)
            else:
                message = f"Invalid {place}: {mistake['msg']}."
            raise PseudoOddsError(message) from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                kind = "option" if cls.__name__ in ("Options", "Score") else "rule"
                raise unknown(kind, key, cls.model_fields)
        return given
