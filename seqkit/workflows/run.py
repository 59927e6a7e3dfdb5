"""seqkit in Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seqkit.notes import note
from seqkit.runs.folder import RunFolder
from seqkit.tasks.base import PredictOptions
from seqkit.workflows import use
from seqkit.workflows.scoring import verdict


class Run:
    """A trained network, with all that it needs to answer."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    @property
    def path(self) -> Path:
        return self._folder.path

    def __repr__(self) -> str:
        return f"<seqkit run {self.path}. {verdict(self._folder.metrics)}>"

    def predict(
        self, data: Any = None, *, text: str | None = None, prompt: str | None = None, **options: Any
    ) -> Any:
        """The table that `seqkit predict` writes: a pandas frame for a pandas frame, else a Polars one.

        `data` is a path, a frame, an array [examples, steps, features], or a list of texts or arrays.
        `text`, or `prompt`, is one text. Classification takes `threshold`. Text generation takes
        the options `length`, `temperature`,
        `top_k`, `top_p`, `samples` and `seed`, and answers in a column called "text".
        """
        answers = use.predict(self._folder, data, prompt if text is None else text, PredictOptions(**options))
        if type(data).__module__.partition(".")[0] != "pandas":
            return answers
        import pandas

        # Polars's own conversion needs pyarrow, which pandas users may not have.
        zoned = {
            column.name: column.to_list() for column in answers if getattr(column.dtype, "time_zone", None)
        }
        return pandas.DataFrame({column.name: column.to_numpy() for column in answers} | zoned)

    def evaluate(self, data: Any = None) -> dict[str, Any]:
        """The scores that `seqkit evaluate --json` prints: on `data`, or else on the held-out rows."""
        return use.evaluate(self._folder, data, with_answers=False).result


def load(run: str | Path) -> Run:
    """Opens a run folder, or the newest finished run of a recipe."""
    return Run(RunFolder.open(Path(run).expanduser()))


def train(
    recipe: str | Path | Mapping[str, Any], out: str | Path | None = None, *, verbose: bool = False
) -> Run:
    """Trains a recipe, given as a path or a dict, and writes its run folder."""
    from seqkit.workflows.train import train

    folder = train(recipe, Path(out).expanduser() if out else None, (), lambda progress: None, verbose)
    for message in folder.metrics["warnings"]:
        note(message)
    return Run(folder)
