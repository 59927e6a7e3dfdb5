"""The output layers that write tokens: over a vocabulary, and through a decoder."""

from collections.abc import Iterator
from dataclasses import replace

import keras
import numpy as np
from keras import ops

from seqkit.network.adapter import Adapted
from seqkit.network.blocks import dense
from seqkit.network.chain import Chain
from seqkit.network.flow import Flow, Memory, Place
from seqkit.network.outputs import OutputLayer
from seqkit.network.padding import Tensor
from seqkit.tasks.heads import Decoded, NextToken

ALWAYS_SAMPLED = 400  # the commonest tokens; the nth of the others has a chance of this over n


class TokenLayer(OutputLayer):
    def __init__(self, asked: NextToken, chain: Chain, name: str, seeds: Iterator[int]) -> None:
        self.asked, self.layers = asked, []
        if asked.tied:
            self.embedding = chain.layers[0]
            # An embedding has no bias. Tokens are numbered by frequency, so Zipf's law gives a good one.
            self.bias = -np.log(np.arange(asked.size, dtype="float32") + 2)
            if chain.features != self.embedding.output_dim:
                self.layers = [dense(self.embedding.output_dim, name, seeds)]
        else:
            super().__init__(asked.size, name, seeds)
        self.draws = keras.random.SeedGenerator(next(seeds))

    def __call__(self, hidden: Tensor, adapted: Adapted | None = None) -> Tensor:
        if not self.asked.tied:
            return self.dense(hidden)
        return self.embedding(self._narrowed(hidden), reverse=True) + self.bias

    def for_loss(self, flow: Flow, adapted: Adapted, targets: Tensor) -> tuple[Tensor, Tensor]:
        """(real steps, tokens), with no padding: a wide output is most of the work."""
        targets = ops.reshape(targets, (-1,))
        real = ops.nonzero(targets >= 0)[0]
        hidden = ops.take(ops.reshape(flow.values, (-1, flow.values.shape[-1])), real, axis=0)
        targets = ops.take(targets, real)
        return (
            self._sampled(hidden, targets)
            if self.asked.sampled and flow.training
            else (self(hidden), targets)
        )

    def _narrowed(self, hidden: Tensor) -> Tensor:
        return self.layers[0](hidden) if self.layers else hidden

    def _sampled(self, hidden: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Each token is weighed by the inverse of its chance, so the softmax's sum is right on average."""
        size = self.asked.size
        chances = np.minimum(ALWAYS_SAMPLED / np.arange(1, size + 1), 1).astype("float32")
        chances = ops.minimum(
            ops.segment_sum(ops.ones_like(targets, "float32"), targets, size) + chances, 1.0
        )
        chosen = keras.random.uniform((size,), seed=self.draws) < chances
        tokens = ops.nonzero(chosen)[0]
        bias = -ops.log(chances)
        if self.asked.tied:
            hidden, weights, bias = self._narrowed(hidden), self.embedding.embeddings, bias + self.bias
        else:
            weights, bias = ops.transpose(self.dense.kernel), bias + self.dense.bias
        logits = ops.matmul(hidden, ops.transpose(ops.take(weights, tokens, axis=0))) + ops.take(bias, tokens)
        return logits, ops.take(ops.cumsum(ops.cast(chosen, "int32")) - 1, targets)


class DecoderLayer(OutputLayer):
    """Gives the encoder's frames at the width of the decoder's embedding, and holds the decoder."""

    def __init__(self, asked: Decoded, name: str, seeds: Iterator[int]) -> None:
        super().__init__(asked.outputs, name, seeds)
        tokens = asked.tokens
        start = Place("decoder_", tokens.size, seeds, causal=True, tied=tokens.tied, memory=asked.outputs)
        self.chain = Chain(asked.chain, start)
        self.output = TokenLayer(tokens, self.chain, "decoder_output", seeds)
        self.layers += self.chain.layers + self.output.layers

    def for_loss(self, flow: Flow, adapted: Adapted, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The decoder reads the true tokens so far."""
        memory, wanted = Memory(self.dense(flow.values), flow.lengths), targets[:, 1:]
        lengths = ops.sum(ops.cast(wanted >= 0, "int32"), axis=1)
        so_far = replace(flow, values=ops.maximum(targets[:, :-1], 0), lengths=lengths, memory=memory)
        return self.output.for_loss(self.chain(so_far), adapted, wanted)
