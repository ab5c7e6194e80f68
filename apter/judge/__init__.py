"""Judges, which give a verdict on each rubric item. The site, the command and the trainer all use them."""

from apter.judge.base import BaseJudge, ItemVerdict
from apter.judge.combined import Cascade, Panel
from apter.judge.modes import MODES, Mode, select_mode
from apter.judge.single import Judge

__all__ = ["MODES", "BaseJudge", "Cascade", "ItemVerdict", "Judge", "Mode", "Panel", "select_mode"]
