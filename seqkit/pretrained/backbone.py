"""A frozen image model as one ONNX graph, from `pixels` to `features`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seqkit.errors import UserError, quoted
from seqkit.runtime import open_session

CHOICES = "Give a DINOv2 model such as facebook/dinov2-small, a folder that holds one, or an .onnx file."


class Backbone:
    """Extracts image features. It is thread-safe, and each call uses one core."""

    def __init__(self, graph: bytes) -> None:
        self._session = open_session(graph)
        batch, side, *_ = self._session.get_inputs()[0].shape
        self.size: int = side
        self._batch = batch if isinstance(batch, int) else 1  # one image's activations fit in the cache

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Maps (batch, size, size, 3) pixels to (batch, steps, width) features."""
        padded = np.pad(pixels, [(0, -len(pixels) % self._batch), (0, 0), (0, 0), (0, 0)])
        batches = padded.reshape(-1, self._batch, *pixels.shape[1:])
        features = [self._session.run(["features"], {"pixels": batch})[0] for batch in batches]
        return np.concatenate(features)[: len(pixels)]


def backbone_graph(source: str, size: int, grid: bool) -> bytes:
    """Returns the graph. With `grid` it gives a step for each cell of the image, and otherwise one step.

    An ONNX model with a fixed input size keeps it, so read the size from `Backbone.size`.
    """
    if source.lower().endswith(".onnx") and not Path(source).is_dir():
        return _from_onnx(source, size, grid)
    return _from_weights(source, size, grid)


def _from_onnx(source: str, size: int, grid: bool) -> bytes:
    import onnx  # prediction needs only the runtime

    from seqkit.pretrained.onnx_wrapper import wrap_model

    if not Path(source).is_file():
        raise UserError(f"there is no such file. {CHOICES}", source)
    with _as_user_error(source):
        model = onnx.load(source, format="protobuf")
        return wrap_model(model, source, size, grid)


def _from_weights(source: str, size: int, grid: bool) -> bytes:
    from safetensors.numpy import load_file

    from seqkit.pretrained.dinov2 import dinov2, is_dinov2

    with _as_user_error(source):
        config = json.loads(_find_file(source, "config.json").read_bytes())
        if not is_dinov2(config):
            found = f"its architecture is {quoted(config.get('model_type'))}"
            raise UserError(f"{found}, and only DINOv2 small, base and large are built in. {CHOICES}", source)
        if size <= 0 or size % config["patch_size"]:
            raise UserError(f"the size must be a multiple of {config['patch_size']}, not {size}.", source)
        stored = load_file(_find_file(source, "model.safetensors"))
        weights = {name.removeprefix("dinov2."): array.astype(np.float32) for name, array in stored.items()}
        graph: bytes = dinov2(config, weights, size, grid).SerializeToString()
        return graph


@contextmanager
def _as_user_error(source: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # the errors of ONNX, its runtime and safetensors share no narrower class
        reason = f"it lacks {error}" if isinstance(error, KeyError) else quoted(error, longest=300)
        raise UserError(f"the backbone cannot be used: {reason}. {CHOICES}", source) from error


def _find_file(source: str, name: str) -> Path:
    if not Path(source).is_dir():
        return _download(source, name)
    if not Path(source, name).is_file():
        raise UserError(f"the folder has no {name}. {CHOICES}", source)
    return Path(source, name)


def _download(source: str, name: str) -> Path:
    import huggingface_hub as hub
    from huggingface_hub import errors

    try:
        cached = hub.try_to_load_from_cache(source, name)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(source, name))
    except errors.GatedRepoError:
        problem = "this model is gated. Accept its terms on Hugging Face, and set HF_TOKEN."
    except (errors.HFValidationError, errors.RepositoryNotFoundError):
        problem = f"there is no such folder, and no such model on Hugging Face. {CHOICES}"
    except errors.RemoteEntryNotFoundError:
        problem = f"this model has no {name}. {CHOICES}"
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError):
        problem = (
            "this is no folder, and it could not be fetched from Hugging Face. Check the name and the "
            "connection, or give a folder that holds the model's config.json and model.safetensors."
        )
    raise UserError(problem, source)
