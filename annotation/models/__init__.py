"""The tables of the review queue, and of what the reviews produce."""

from annotation.models.candidates import CandidateJudge
from annotation.models.defects import Defect
from annotation.models.labels import DefectLevel, Label
from annotation.models.priorities import LexicalOverlap, ReviewPriority
from annotation.models.queue import Assignment, Review, ReviewQueue, Stage, Stream, Task

__all__ = [
    "Assignment",
    "CandidateJudge",
    "Defect",
    "DefectLevel",
    "Label",
    "LexicalOverlap",
    "Review",
    "ReviewPriority",
    "ReviewQueue",
    "Stage",
    "Stream",
    "Task",
]
