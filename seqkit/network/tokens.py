"""The output layers that predict tokens: a softmax over a vocabulary, and a decoder."""

from collections.abc import Iterator
from dataclasses import replace

import keras
import numpy as np
from keras import ops

from seqkit.network.adapter import Adapted
from seqkit.network.blocks import dense
from seqkit.network.chain import Chain
from seqkit.network.flow import Context, Flow, Memory
from seqkit.network.outputs import OutputLayer
from seqkit.network.padding import Tensor
from seqkit.tasks.heads import Decoded, NextToken

ALWAYS_SAMPLED = 400  # the most frequent tokens; the nth of the others is sampled with probability this / n


class TokenLayer(OutputLayer):
    def __init__(self, spec: NextToken, chain: Chain, name: str, seeds: Iterator[int]) -> None:
        self.spec, self.layers = spec, []
        if spec.tied:
            self.embedding = chain.layers[0]
            # An embedding has no bias. Tokens are numbered by frequency, so Zipf's law gives a good one.
            self.bias = -np.log(np.arange(spec.size, dtype="float32") + 2)
            if chain.features != self.embedding.output_dim:
                self.layers = [dense(self.embedding.output_dim, name, seeds)]
        else:
            super().__init__(spec.size, name, seeds)
        self.generator = keras.random.SeedGenerator(next(seeds))

    def __call__(self, hidden: Tensor, adapted: Adapted | None = None) -> Tensor:
        if not self.spec.tied:
            return self.dense(hidden)
        return self.embedding(self._project(hidden), reverse=True) + self.bias

    def for_loss(self, flow: Flow, adapted: Adapted, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Returns (steps, tokens) logits without the padding, because a wide output is most of the work."""
        targets = ops.reshape(targets, (-1,))
        unpadded = ops.nonzero(targets >= 0)[0]
        hidden = ops.take(ops.reshape(flow.values, (-1, flow.values.shape[-1])), unpadded, axis=0)
        targets = ops.take(targets, unpadded)
        return (
            self._sampled_softmax(hidden, targets)
            if self.spec.sampled and flow.training
            else (self(hidden), targets)
        )

    def _project(self, hidden: Tensor) -> Tensor:
        return self.layers[0](hidden) if self.layers else hidden

    def _sampled_softmax(self, hidden: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the logits of a sampled softmax, and the targets' positions among them.

        Each token is weighted by the inverse of its probability, so that the softmax's sum is unbiased.
        """
        size = self.spec.size
        rates = np.minimum(ALWAYS_SAMPLED / np.arange(1, size + 1), 1).astype("float32")
        rates = ops.minimum(ops.segment_sum(ops.ones_like(targets, "float32"), targets, size) + rates, 1.0)
        chosen = keras.random.uniform((size,), seed=self.generator) < rates
        tokens = ops.nonzero(chosen)[0]
        bias = -ops.log(rates)
        if self.spec.tied:
            hidden, weights, bias = self._project(hidden), self.embedding.embeddings, bias + self.bias
        else:
            weights, bias = ops.transpose(self.dense.kernel), bias + self.dense.bias
        logits = ops.matmul(hidden, ops.transpose(ops.take(weights, tokens, axis=0))) + ops.take(bias, tokens)
        return logits, ops.take(ops.cumsum(ops.cast(chosen, "int32")) - 1, targets)


class DecoderLayer(OutputLayer):
    """Projects the encoder's frames to the width of the decoder's embedding, and holds the decoder."""

    def __init__(self, spec: Decoded, name: str, seeds: Iterator[int]) -> None:
        super().__init__(spec.outputs, name, seeds)
        tokens = spec.tokens
        start = Context("decoder_", tokens.size, seeds, causal=True, tied=tokens.tied, memory=spec.outputs)
        self.chain = Chain(spec.chain, start)
        self.output = TokenLayer(tokens, self.chain, "decoder_output", seeds)
        self.layers += self.chain.layers + self.output.layers

    def for_loss(self, flow: Flow, adapted: Adapted, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Runs the decoder with teacher forcing: it reads the true tokens so far."""
        memory, next_tokens = Memory(self.dense(flow.values), flow.lengths), targets[:, 1:]
        lengths = ops.sum(ops.cast(next_tokens >= 0, "int32"), axis=1)
        forced = replace(flow, values=ops.maximum(targets[:, :-1], 0), lengths=lengths, memory=memory)
        return self.output.for_loss(self.chain(forced), adapted, next_tokens)
