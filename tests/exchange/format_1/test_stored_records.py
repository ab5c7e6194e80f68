"""The JSON records that the first release stored are read completely by the current record classes."""

from django.apps import apps
from pydantic import TypeAdapter

from apter import cases
from apter.backends.base import ModelCapabilities
from apter.formats.columns import Columns
from apter.frameworks.criterion import Criterion
from apter.generation.recipe import Recipe
from apter.judge.base import ItemVerdict
from apter.judge.calibrated import Calibration
from apter.judge.guidance import Guidance
from apter.review.judge_calibration import JudgeComparison
from apter.taxonomy import Taxonomy
from apter.taxonomy.mining import Diagnosis
from apter.training.config import RunConfig
from apter.training.protocol import RolloutScore
from exchange.models import ImportOptions, ImportPreview
from judging.actions.sampling import SamplingConfig

RECORD_TYPES = {
    "annotation.CandidateJudge.metrics": JudgeComparison,
    "criteria.Change.new": Criterion,
    "criteria.Change.old": Criterion,
    "criteria.Release.snapshot": list[Criterion],
    "exchange.SavedColumnMapping.columns": Columns,
    "exchange.Upload.options": ImportOptions,
    "exchange.Upload.preview": ImportPreview,
    "judging.Diagnosis.result": Diagnosis,
    "judging.Judge.calibration": Calibration,
    "judging.Judge.guidance": dict[str, Guidance],
    "judging.RubricPreview.item_verdicts": list[ItemVerdict],
    "judging.Taxonomy.content_json": Taxonomy,
    "rubrics.Generation.config": Recipe,
    "rubrics.Query.prompt": list[cases.Message],
    "training.Evaluation.sampling": SamplingConfig,
    "training.FailedRollout.verdicts": list[ItemVerdict],
    "training.RolloutBatch.results": list[RolloutScore],
    "training.RolloutBatch.verdicts": list[list[ItemVerdict]],
    "training.Run.settings": RunConfig,
    "training.RunPreflight.settings": RunConfig,
    "training.SftSample.original_verdicts": list[ItemVerdict],
    "training.SftSample.verdicts": list[ItemVerdict],
    "workspace.Connection.capabilities": ModelCapabilities,
}


def iter_lost_paths(stored, parsed, path=""):
    """Yield the path of each non-empty value in the JSON `stored` that `parsed` lacks or has changed."""
    if isinstance(stored, dict) and isinstance(parsed, dict):
        for key, value in stored.items():
            yield from iter_lost_paths(value, parsed.get(key), f"{path}.{key}")
    elif isinstance(stored, list) and isinstance(parsed, list) and len(stored) == len(parsed):
        for stored_element, parsed_element in zip(stored, parsed, strict=True):
            yield from iter_lost_paths(stored_element, parsed_element, f"{path}[]")
    elif stored != parsed and stored != "":
        yield path


def test_no_stored_key_is_rejected_or_ignored(clinic):
    lost_paths = set()
    for field_path, record_type in RECORD_TYPES.items():
        model_label, _, field_name = field_path.rpartition(".")
        stored_values = [
            value for value in apps.get_model(model_label).objects.values_list(field_name, flat=True) if value
        ]
        assert stored_values, field_path
        adapter = TypeAdapter(record_type)
        for stored in stored_values:
            parsed = adapter.dump_python(adapter.validate_python(stored), mode="json", by_alias=True)
            lost_paths.update(iter_lost_paths(stored, parsed, field_path))
    assert lost_paths == set()
