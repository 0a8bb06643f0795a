"""The settings under `environment_parameters`: constants, samplers and curricula."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from trainer.config.fields import CountOrZero, Float32, Int32, Section


class SamplerParameters(Section):
    seed: Int32 = -1

    @property
    def numbers(self) -> tuple[float, ...]:
        return tuple(value for name, value in self if name != "seed")


class Constant(SamplerParameters):
    value: Float32 = 0.0


class Uniform(SamplerParameters):
    min_value: Float32 = 0.0
    max_value: Float32 = 1.0

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_value > self.max_value:
            raise ValueError("min_value is above max_value. Swap them.")
        return self


class Gaussian(SamplerParameters):
    mean: Float32 = 1.0
    st_dev: Float32 = 1.0


class MultiRange(SamplerParameters):
    intervals: list[tuple[Float32, Float32]] = Field(default=[(0.0, 1.0)], min_length=1)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if any(low > high for low, high in self.intervals):
            raise ValueError("an interval starts above its end. Write each as [low, high].")
        return self

    @property
    def numbers(self) -> tuple[float, ...]:
        return tuple(bound for interval in self.intervals for bound in interval)


SAMPLERS: dict[str, type[SamplerParameters]] = {
    "constant": Constant,
    "uniform": Uniform,
    "gaussian": Gaussian,
    "multirangeuniform": MultiRange,
}


class Sampler(Section):
    sampler_type: Literal["constant", "uniform", "gaussian", "multirangeuniform"]
    sampler_parameters: SerializeAsAny[SamplerParameters]

    @model_validator(mode="before")
    @classmethod
    def _a_number_is_a_constant(cls, value: Any) -> Any:
        if isinstance(value, str | int | float):
            return {"sampler_type": "constant", "sampler_parameters": {"value": value}}
        return value

    @field_validator("sampler_parameters", mode="before")
    @classmethod
    def _those_of_the_sampler_type(cls, value: Any, info: ValidationInfo) -> SamplerParameters:
        return SamplerParameters.variant(SAMPLERS, info.data.get("sampler_type"), value)


class CompletionCriteria(Section):
    behavior: str
    """Whose results decide."""
    measure: Literal["reward", "progress", "elo"] = "reward"
    """The mean reward plus group reward of its latest episodes; or `progress`, its share of `max_steps`; or
    `elo`."""
    min_lesson_length: CountOrZero = 0
    """Episodes that must be completed first. The mean reward covers as many, or more if another of the
    behavior's lessons asks for more."""
    signal_smoothing: bool = True
    """After each episode, the reward keeps a quarter of its earlier value."""
    threshold: float = 0.0
    """The lesson ends when the measure is above this."""
    require_reset: bool = False
    """Resets every game when the lesson ends."""

    @field_validator("measure", mode="before")
    @classmethod
    def _elo_as_unitys_docs_spell_it(cls, measure: Any) -> Any:
        return "elo" if measure in ("Elo", "ELO") else measure

    @model_validator(mode="after")
    def _progress_is_a_fraction(self) -> Self:
        if self.measure == "progress" and not 0 <= self.threshold <= 1:
            raise ValueError("with 'measure: progress', threshold is a share of max_steps, from 0 to 1.")
        return self


class Lesson(Section):
    name: str
    value: Sampler
    completion_criteria: CompletionCriteria | None = None


class Parameter(Section):
    curriculum: list[Lesson] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _a_value_is_a_single_lesson(cls, value: Any) -> Any:
        if isinstance(value, Mapping) and "curriculum" in value:
            return value
        return {"curriculum": [{"name": "Lesson0", "value": value}]}

    @model_validator(mode="after")
    def _every_lesson_but_the_last_ends(self) -> Self:
        for lesson in self.curriculum[:-1]:
            if lesson.completion_criteria is None:
                raise ValueError(f"lesson '{lesson.name}' is not the last, so it needs completion_criteria.")
        return self

    @property
    def criteria(self) -> list[CompletionCriteria]:
        """Of every lesson but the last."""
        return [lesson.completion_criteria for lesson in self.curriculum[:-1] if lesson.completion_criteria]
