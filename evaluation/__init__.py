"""How well image measures tell findings apart, judged on patients that no fit has seen."""

from rotascan.evaluation.cohort import make_cohort
from rotascan.evaluation.plot import save_roc
from rotascan.evaluation.study import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate", "make_cohort", "save_roc"]
