"""One candidate fitted on the calling thread, with no job around it: for the estimators and the workbench."""

from typing import NamedTuple

from msgspec import structs

from svmfleet.core.blend import Calibration
from svmfleet.core.candidate import TOLERANCE, Candidate, Problem, Status, Trial
from svmfleet.core.data import Dataset, Floats
from svmfleet.core.folds import Split, split_rows
from svmfleet.core.metrics import default_metric
from svmfleet.core.model import Expansion
from svmfleet.core.model_kinds import ModelName
from svmfleet.core.search.judge import Judge
from svmfleet.core.search.scoring import Scorer
from svmfleet.core.search.space import Space
from svmfleet.core.strategy import drive
from svmfleet.core.tasks.types import Fit, Fitted, Study, Task, TaskResult
from svmfleet.core.workspace import Control, Workspace
from svmfleet.protocol.blas import one_blas_thread

# A workspace for many threads gives the one task `memory` as its share, yet room for the least it needs.
_SHARES = 2**20


class Solution(NamedTuple):
    expansion: Expansion
    status: Status  # anything but "ok" means that the solver stopped short
    steps: int


class SingleFit:
    """Setting `control.expired`, from any thread, ends what it is doing."""

    def __init__(self, data: Dataset, model: ModelName, candidate: Candidate, memory: int) -> None:
        self.control = Control()
        self._data, self._candidate = data, candidate
        self._problem = Problem(model, tuple(range(data.y.shape[1])))
        self._workspace = Workspace(memory * _SHARES, _SHARES)

    def solve(self, tolerance: float = TOLERANCE, step_limit: int = 0) -> Solution | None:
        """On all rows. None if the kernel overflows, or if it was ended."""
        fitted = self._run(
            Fit(
                self._problem,
                Split(),
                self._candidate,
                essential=False,
                tolerance=tolerance,
                step_limit=step_limit,
            )
        )
        if not isinstance(fitted, Fitted) or fitted.expansion is None or fitted.status == "overflow":
            return None
        return Solution(fitted.expansion, fitted.status, fitted.steps)

    def cross_validate(self, metric: str) -> Trial | None:
        """On the folds of a job with default options. None if it was ended."""
        study = Study(self._problem, Space(self._candidate, ()), metric)
        (trial,) = drive(Scorer(self._data, study).score([self._candidate]), self._run)
        return trial

    def calibrate(self, weight: Floats, tolerance: float = TOLERANCE) -> Calibration | None:
        """From decision values on such folds, in which rows count by `weight`. None if a fit fails."""
        data = structs.replace(self._data, weight=weight)
        study = Study(self._problem, Space(self._candidate, ()), default_metric(classes=True))
        judge = Judge(data, study, split_rows(data, Split())[0], closed=False)
        return drive(judge.calibration(self._candidate, tolerance=tolerance), self._run)

    def _run(self, task: Task) -> TaskResult | None:
        # It imports numba, which a process that only predicts never loads.
        from svmfleet.core.tasks.execute import execute

        with one_blas_thread():
            return execute(task, self._data, self._workspace, self.control)
