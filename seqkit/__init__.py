"""Train, evaluate and use recurrent networks from a few lines of YAML."""

from typing import TYPE_CHECKING, Any

from seqkit.errors import UserError
from seqkit.notes import SeqkitWarning
from seqkit.version import __version__

if TYPE_CHECKING:
    from seqkit.workflows.python_api import Run, cross_validate, forecast, load, train

__all__ = ["Run", "SeqkitWarning", "UserError", "__version__", "cross_validate", "forecast", "load", "train"]


def __getattr__(name: str) -> Any:
    """Imports the Python API on first use, so that `seqkit --help` starts without it."""
    if name not in __all__:
        raise AttributeError(f"module 'seqkit' has no attribute {name!r}")
    from seqkit.workflows import python_api

    return getattr(python_api, name)
