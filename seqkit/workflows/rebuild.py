"""Loading a finished run's network back into Keras. Use it inside `using_tensorflow`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from seqkit.runs.folder import KERAS_MODEL, RECIPE, RunFolder, damaged_error

if TYPE_CHECKING:
    from seqkit.network.model import Network


def load_keras_model(run: RunFolder) -> Any:
    from seqkit.network.saved import load_model

    with TemporaryDirectory() as temporary:  # Keras loads only from a path
        (file := Path(temporary, KERAS_MODEL)).write_bytes(run.files[KERAS_MODEL])
        return load_model(file)


def load_network(run: RunFolder) -> "Network":
    from seqkit.network.model import Network

    saved, network = load_keras_model(run), Network(run.blueprint)
    try:
        for layer in network.layers:
            if layer.weights:
                layer.set_weights(saved.get_layer(layer.name).get_weights())
    except ValueError:
        raise damaged_error(run.path / RECIPE, "edited, and no longer fits the weights") from None
    return network
