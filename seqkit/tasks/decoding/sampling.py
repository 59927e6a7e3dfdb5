"""Sampling text from a network token by token, with temperature, top-k and top-p."""

import numpy as np

from seqkit.data.encoders.vocabulary import UNKNOWN
from seqkit.data.spans import INPUTS, Array, Arrays
from seqkit.tasks.inference import Graph, next_state
from seqkit.tasks.options import PredictOptions

DEFAULT_TEMPERATURE = 0.8
NOISE_CHUNK = 65_536
SAMPLES_CHUNK = 256
PROMPT_CHUNK = 512


class Sampler:
    """Samples by the Gumbel-max trick: the argmax of log probabilities plus Gumbel noise."""

    def __init__(self, options: PredictOptions) -> None:
        self.temperature = DEFAULT_TEMPERATURE if options.temperature is None else options.temperature
        self.top_k, self.top_p = options.top_k, options.top_p
        self.random = np.random.default_rng(options.seed)
        self.noise: list[Array] = []

    def __call__(self, log_probabilities: Array) -> Array:
        """Samples one token for each row of (samples, vocabulary)."""
        if not self.noise or self.noise[-1].shape != log_probabilities.shape:
            steps = min(max(NOISE_CHUNK // log_probabilities.size, 1), 256)
            exponentials = self.random.standard_exponential((steps, *log_probabilities.shape), np.float32)
            noise = -np.log(exponentials + 1e-30) * self.temperature  # Gumbel, faster than NumPy's own
            noise[..., UNKNOWN] = -np.inf
            self.noise = list(noise)
        if self.temperature and (self.top_k or self.top_p):
            log_probabilities = self._top_k_top_p(log_probabilities)
        tokens: Array = (log_probabilities + self.noise.pop()).argmax(axis=1)
        return tokens

    def _top_k_top_p(self, scores: Array) -> Array:
        scores[:, UNKNOWN] = -np.inf
        ranked = np.sort(scores, axis=1)[:, ::-1][:, : self.top_k]
        if self.top_p:
            mass = np.cumsum(np.exp((ranked - ranked[:, :1]) / self.temperature), axis=1)
            last = (mass < self.top_p * mass[:, -1:]).sum(axis=1, keepdims=True)
            ranked = np.take_along_axis(ranked, last, axis=1)
        return np.where(scores >= ranked[:, -1:], scores, -np.inf)


def sample_tokens(
    graph: Graph, prompt: Array, sampler: Sampler, samples: int, length: int, stop: int | None
) -> list[list[int]]:
    """Returns each sample's tokens, up to `length` of them or up to the `stop` token."""
    returned: Arrays = {}
    for begin in range(0, len(prompt), PROMPT_CHUNK):
        returned = graph({INPUTS: prompt[None, begin : begin + PROMPT_CHUNK]} | next_state(returned))
    returned["outputs"] = returned["outputs"][:, -1:]
    drawn: list[list[int]] = []
    while count := min(samples - len(drawn), SAMPLES_CHUNK):
        copies = {name: np.repeat(array, count, axis=0) for name, array in returned.items()}
        drawn += _draw(graph, copies, sampler, length, stop)
    return drawn


def _draw(graph: Graph, returned: Arrays, sampler: Sampler, length: int, stop: int | None) -> list[list[int]]:
    """Continues from `returned`, which the graph returned for the last token of each sample's prompt."""
    ended = np.zeros(len(returned["outputs"]), bool)
    tokens = np.zeros((length, len(ended), 1), np.int32)
    for count, step in enumerate(tokens, 1):
        step[:, 0] = sampler(returned["outputs"][:, 0])
        if stop is not None:
            ended |= step[:, 0] == stop
            if ended.all():
                tokens = tokens[:count]
                break
        returned = graph({INPUTS: step} | next_state(returned))
    samples: list[list[int]] = tokens[..., 0].T.tolist()
    return [sample[: sample.index(stop)] if stop and stop in sample else sample for sample in samples]
