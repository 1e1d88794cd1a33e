from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Immutable. Unknown keys are ignored, so that files from a later release still open."""

    model_config = ConfigDict(frozen=True, populate_by_name=True, serialize_by_alias=True)
