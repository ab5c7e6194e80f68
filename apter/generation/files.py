"""Rubric generation for the cases in a case file, without a database."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from apter.backends.base import Model
from apter.backends.scheduler import Task, run_tasks, with_key
from apter.cases import AuditorFinding, Case
from apter.frameworks.criterion import Criterion
from apter.generation.pipeline import GenerationResult, build_rubric, catch_generation_error
from apter.generation.recipe import Recipe
from apter.generation.stages import ROLES, GenerationContext, NullStageCache, Role, Stage, StageCache


class FileStageCache:
    """A `StageCache` that appends each stage to the JSON Lines file `path`, which is created if it is missing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._outputs_by_key: dict[str, dict[str, Any] | None] = {}
        with path.open("a+", encoding="utf-8") as file:
            file.seek(0)
            ends_with_newline = True
            for line in file:
                ends_with_newline = line.endswith("\n")
                # A process that was killed can leave an incomplete line.
                with suppress(ValueError, KeyError, TypeError):
                    record = json.loads(line)
                    self._outputs_by_key[record["key"]] = record["output"]
            if not ends_with_newline:
                file.write("\n")

    def get_output(self, key: str) -> dict[str, Any] | None:
        return self._outputs_by_key.get(key)

    def store_stage(self, stage: Stage) -> None:
        self._outputs_by_key[stage.key] = stage.output
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(asdict(stage)) + "\n")


def generate_cases(
    cases: Sequence[Case],
    framework: Sequence[Criterion],
    models: Model | Mapping[Role, Model],
    recipe: Recipe,
    cache: StageCache | None = None,
    instructions: Mapping[str, str] | None = None,
) -> Iterator[tuple[Case, GenerationResult]]:
    """Set a generated draft rubric on each of `cases`, and yield the case with its result as it finishes.

    `models` is one model for all roles, or a model for each. `instructions` replaces the default ones, by template.
    """
    models_by_role = models if isinstance(models, Mapping) else dict.fromkeys(ROLES, models)

    def build_task(case: Case) -> Task[tuple[Case, GenerationResult]]:
        context = GenerationContext(
            case.messages, models_by_role, instructions=instructions or {}, cache=cache or NullStageCache()
        )
        return with_key(case, catch_generation_error(build_rubric(context, framework, recipe)))

    for case, result in run_tasks(map(build_task, cases), models_by_role.values()):
        case.rubric = result.items
        case.status = "draft"
        case.findings = [AuditorFinding(**finding) for finding in result.findings]
        yield case, result
