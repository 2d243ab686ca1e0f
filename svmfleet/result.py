"""What `svmfleet.tune` returns: a job's findings, which can write their own folder."""

import os
from pathlib import Path

from svmfleet.folder.writing import write_folder
from svmfleet.results.findings import Findings


class Result(Findings):
    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the result folder."""
        write_folder(self, Path(folder), overwrite)
