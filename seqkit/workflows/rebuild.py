"""Loading a finished run's network back into Keras."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from seqkit.notes import collecting
from seqkit.recipe.keys import Recipe
from seqkit.runs import folder
from seqkit.runs.folder import RunFolder
from seqkit.workflows.tensorflow_setup import using_tensorflow

if TYPE_CHECKING:
    from seqkit.network.model import Network


def recipe_of(run: RunFolder) -> Recipe:
    return run.recipe


def keras_model(run: RunFolder) -> Any:
    with using_tensorflow(verbose=False):
        return _saved_model(run)


def _saved_model(run: RunFolder) -> Any:
    from seqkit.network.saved import load_model

    with TemporaryDirectory() as temporary:  # Keras loads only from a path
        (file := Path(temporary, folder.KERAS_MODEL)).write_bytes(run.files[folder.KERAS_MODEL])
        return load_model(file)


def load_network(run: RunFolder) -> "Network":
    """Use it inside `using_tensorflow`."""
    from seqkit.network.model import Network

    saved = _saved_model(run)
    with collecting():  # all was noted in training
        network = Network(run.task.blueprint(recipe_of(run)))
    try:
        for layer in network.layers:
            if layer.weights:
                layer.set_weights(saved.get_layer(layer.name).get_weights())
    except ValueError:
        raise folder.damaged_error(
            run.path / folder.RECIPE, "edited, and no longer fits the weights"
        ) from None
    return network
