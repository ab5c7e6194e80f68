"""Tables of responses, judges, verdicts and error taxonomies."""

from judging.models.calls import JudgeCallLog, VerdictCacheEntry
from judging.models.judges import Judge
from judging.models.previews import RubricPreview
from judging.models.responses import Response, VerdictVisibilityBlock
from judging.models.taxonomies import Diagnosis, ModeReport, Taxonomy
from judging.models.verdicts import EffectiveVerdict, Verdict

__all__ = [
    "Diagnosis",
    "EffectiveVerdict",
    "Judge",
    "JudgeCallLog",
    "ModeReport",
    "Response",
    "RubricPreview",
    "Taxonomy",
    "Verdict",
    "VerdictCacheEntry",
    "VerdictVisibilityBlock",
]
