"""The builders of the layers that sum up many steps: `pool` and `attention`."""

from keras import ops

from seqkit.network import padding
from seqkit.network.blocks import build, dense
from seqkit.network.flow import Block, Flow, Place
from seqkit.network.padding import Tensor
from seqkit.recipe import layers

WIDEST_SCORE = 30.0  # so that a running sum of its exponential stays in range


@build.register
def _pool(declared: layers.Pool, place: Place) -> Block:
    def apply(flow: Flow) -> None:
        values, lengths = flow.values, flow.lengths
        if declared.how == "last":  # a recurrent layer may have taken its last step itself
            flow.values = (
                values if flow.stepping or len(values.shape) == 2 else padding.last_step(values, lengths)
            )
        elif flow.stepping and declared.how == "mean":
            _running_mean(flow, ops.ones_like(values[:, :, :1]))
        elif flow.stepping:
            _running_maximum(flow)
        elif declared.how == "mean":
            flow.values = padding.mean_over_steps(values, lengths)
        else:
            flow.values = ops.max(values + padding.padding_penalty(values, lengths), axis=1)

    return Block(apply, place.features, [], [] if declared.how == "last" else [(place.features,), (1,)])


@build.register
def _attention(declared: layers.Attention, place: Place) -> Block:
    if place.memory:
        query = dense(place.memory, place.name, place.seeds)

        def read_encoder(flow: Flow) -> None:
            assert flow.memory
            queries = query(flow.values) * place.memory**-0.5
            scores = ops.matmul(flow.memory.values, ops.transpose(queries, (0, 2, 1)))
            weights = _weights(scores, *flow.memory)
            flow.values = ops.concatenate([flow.values, ops.matmul(weights, flow.memory.values)], axis=2)
            flow.attended += (weights,)

        return Block(read_encoder, place.features + place.memory, [query])
    keys = dense(place.features, place.name, place.seeds, "tanh")
    score = dense(1, f"{place.name}_score", place.seeds)

    def pool(flow: Flow) -> None:
        scores = ops.clip(score(keys(flow.values)), -WIDEST_SCORE, WIDEST_SCORE)
        if flow.stepping:
            _running_mean(flow, ops.exp(scores))
        else:
            flow.values = ops.matmul(_weights(scores, flow.values, flow.lengths), flow.values)[:, 0]

    return Block(pool, place.features, [keys, score], [(place.features,), (1,)])


def _weights(scores: Tensor, values: Tensor, lengths: Tensor) -> Tensor:
    """(batch, steps, queries) scores give (batch, queries, steps) weights, with none on the padding."""
    return ops.softmax(ops.transpose(scores + padding.padding_penalty(values, lengths), (0, 2, 1)))


def _running_mean(flow: Flow, weights: Tensor) -> None:
    """Its state is the weighted sum, and the sum of the weights."""
    total, weight = (
        ops.cumsum(added, axis=1) + ops.expand_dims(before, 1)
        for added, before in zip((flow.values * weights, weights), flow.state, strict=True)
    )
    flow.values, flow.state = total / weight, [total[:, -1], weight[:, -1]]


def _running_maximum(flow: Flow) -> None:
    """Its state is the maximum, and whether there is one yet. The work is the square of a call's steps."""
    (most, begun), at = flow.state, padding.positions(flow.values)
    later = ops.where(ops.less(ops.expand_dims(at, 2), ops.expand_dims(at, 1)), -1e30, 0.0)
    within = ops.max(ops.expand_dims(flow.values, 1) + ops.expand_dims(later, 3), axis=2)
    flow.values = ops.maximum(within, ops.expand_dims(most + (begun - 1) * 1e30, 1))
    flow.state = [flow.values[:, -1], ops.ones_like(begun)]
