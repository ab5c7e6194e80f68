"""A stage of rubric generation: one model call, with its record and its cache."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, get_args

from apter import prompts
from apter.backends.base import Messages, Model
from apter.backends.scheduler import Task
from apter.backends.structured import SchemaT, generate_structured
from apter.errors import ApterError
from apter.generation.schemas import MAX_ITEMS, MAX_ROUTED
from apter.text import compute_digest

Role = Literal["router", "analyst", "consolidator", "auditor", "refiner"]
ROLES: tuple[Role, ...] = get_args(Role)
MAX_TOKENS = 1024


class GenerationError(ApterError):
    """Generation failed for one query. Other queries are not affected."""


@dataclass(frozen=True)
class Stage:
    """The record of one call. The field names are the keys of users' stage files.

    `key` is the cache key, `role` is the name of the prompt template, and `output` is None if the call failed.
    """

    key: str
    role: str
    model: str
    prompt: str
    output: dict[str, Any] | None
    reply: str
    prompt_tokens: int
    reply_tokens: int


class StageCache(Protocol):
    def get_output(self, key: str) -> dict[str, Any] | None:
        """Return the output of the stage with `key`, or None if it is missing or failed."""
        ...

    def store_stage(self, stage: Stage) -> None: ...


class NullStageCache:
    """A `StageCache` that stores nothing."""

    def get_output(self, key: str) -> None:
        return None

    def store_stage(self, stage: Stage) -> None:
        return None


@dataclass(frozen=True)
class GenerationContext:
    """The inputs that all stages for the query `prompt` share."""

    prompt: Messages
    models: Mapping[Role, Model]
    note: str = ""
    """A reviewer's instruction for this query."""
    instructions: Mapping[str, str] = field(default_factory=dict)
    """Replacements for the `instructions` block, by template name."""
    cache: StageCache = field(default_factory=NullStageCache)
    reviewer_feedback: Mapping[str, list[str]] = field(default_factory=dict)
    """Experts' notes on other queries' rubrics, by criterion ID."""

    def render_prompt(self, template_name: str, **variables: object) -> str:
        """Render `template_name` with this context and with `variables`."""
        default_variables: dict[str, object] = {
            "prompt": self.prompt,
            "note": self.note,
            "reviewer_feedback": self.reviewer_feedback,
            "instructions": self.instructions.get(template_name, ""),
            "criteria": {},
            "items": [],
            "show_examples": False,
            "max_routed": MAX_ROUTED,
            "max_items": MAX_ITEMS,
        }
        return prompts.render_prompt(template_name, **(default_variables | variables))

    def run_stage(
        self, role: Role, schema: type[SchemaT], template_name: str = "", **variables: object
    ) -> Task[SchemaT]:
        """Return the reply of the model for `role` as an instance of `schema`, from the cache if possible.

        The prompt is `template_name`, which defaults to `role`, rendered with `variables`. Raises `GenerationError` if
        the call fails.
        """
        model = self.models[role]
        template_name = template_name or role
        prompt = self.render_prompt(template_name, **variables)
        key = compute_digest(model.spec.model, prompt)
        cached_output = self.cache.get_output(key)
        if cached_output is not None:
            return schema.model_validate(cached_output)

        result = yield from generate_structured(model, prompt, schema, MAX_TOKENS)
        stage = Stage(
            key=key,
            role=template_name,
            model=model.spec.model,
            prompt=prompt,
            output=result.value.model_dump() if result.value else None,
            reply=result.reply.text,
            prompt_tokens=result.reply.usage.input_tokens,
            reply_tokens=result.reply.usage.output_tokens,
        )
        self.cache.store_stage(stage)
        if result.value is None:
            raise GenerationError(f"The {template_name} failed. {result.reply.error}")
        return result.value
