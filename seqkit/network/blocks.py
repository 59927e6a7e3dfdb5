"""A builder for each layer of the notation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import singledispatch
from typing import Any

import keras
from keras import ops

from seqkit.network import padding
from seqkit.network.flow import Block, Flow, Place
from seqkit.network.recurrence import Recurrence, classic_directions, extended_layers
from seqkit.recipe import layers


@singledispatch
def build(declared: layers.Layer, place: Place) -> Block:
    raise NotImplementedError(f"{declared} has no builder")


@build.register
def _recurrent(declared: layers.Classic | layers.Extended, place: Place) -> Block:
    before: list[Any] = []
    if isinstance(declared, layers.Classic):
        directions = classic_directions(declared, place.name, place.features, place.seeds)
    else:
        product, loop = extended_layers(declared, place.name, place.features, place.seeds)
        before, directions = [product], [loop]
    recurrence = Recurrence(declared, directions, place.before_last_step)
    # One mask for all steps, as Keras's own `dropout=` has, but outside the layer for every path to share.
    dropout = keras.layers.Dropout(
        declared.dropout, (None, 1, None), next(place.seeds), name=f"{place.name}_dropout"
    )

    def apply(flow: Flow) -> None:
        values = dropout(flow.values, training=flow.training) if declared.dropout else flow.values
        for layer in before:
            values = layer(values)
        run = replace(recurrence, only_last=False) if flow.stepping else recurrence
        flow.values, flow.state = flow.recur(run, values, flow.lengths, flow.state, flow.training)

    features = declared.units * declared.directions
    return Block(apply, features, [*before, *directions, dropout], recurrence.state_shapes)


@build.register
def _embedding(declared: layers.Embedding, place: Place) -> Block:
    # Predicting every token learns fastest from a strong signal. A few labels would learn its noise.
    gain = declared.size**0.25 if place.tied else 1.0  # as an output layer, it needs small weights
    initializer = keras.initializers.RandomNormal(0, gain**-2 if place.causal else 0.1, next(place.seeds))
    kind = keras.layers.ReversibleEmbedding if place.tied else keras.layers.Embedding
    layer = kind(place.features, declared.size, embeddings_initializer=initializer, name=place.name)
    own = [layer]
    if declared.dropout:
        own.append(
            dropout := keras.layers.Dropout(
                declared.dropout, seed=next(place.seeds), name=f"{place.name}_dropout"
            )
        )
    if place.memory:  # a decoder sees the gist of its input at every step, attention or none
        own.append(gist := dense(declared.size, f"{place.name}_gist", place.seeds))

    def apply(flow: Flow) -> None:
        ids, vectors = flow.values, layer(flow.values)
        spelled = len(ids.shape) == 3  # (batch, steps, pieces)
        if spelled or declared.dropout or place.tied:
            # An unknown piece adds nothing, just as one that was dropped.
            weights = ops.cast(ops.clip(ids, int(not spelled), 1), "float32") * gain
            weights = dropout(weights, training=flow.training) if declared.dropout else weights
            if spelled:
                vectors = ops.matmul(ops.expand_dims(weights, 2), vectors)[:, :, 0]
            else:
                vectors *= ops.expand_dims(weights, 2)
        if flow.memory:
            vectors += ops.expand_dims(gist(padding.mean_over_steps(*flow.memory)), 1)
        flow.values = vectors

    return Block(apply, declared.size, own)


@build.register
def _conv(declared: layers.Conv, place: Place) -> Block:
    layer = keras.layers.Conv1D(
        declared.filters,
        declared.width,
        activation=declared.activation,
        kernel_initializer=keras.initializers.GlorotUniform(next(place.seeds)),
        name=place.name,
    )
    reach = declared.width - 1

    def apply(flow: Flow) -> None:
        if flow.state:
            padded = ops.concatenate([*flow.state, flow.values], axis=1)
            flow.state = [padded[:, -reach:]]
        elif place.causal:
            padded = ops.pad(flow.values, ((0, 0), (reach, 0), (0, 0)))
        else:
            around = (reach // 2, reach - reach // 2)
            padded = ops.pad(padding.zero_padding(flow.values, flow.lengths), ((0, 0), around, (0, 0)))
        flow.values = layer(padded)

    return Block(apply, declared.filters, [layer], [(reach, place.features)] if reach else [])


@build.register
def _conv2d(declared: layers.Conv2d, place: Place) -> Block:
    height, stride = place.features // place.channels, declared.stride
    initializer = keras.initializers.HeUniform(next(place.seeds))
    layer = keras.layers.Conv2D(
        declared.filters, 3, (stride, 2), activation="relu", kernel_initializer=initializer, name=place.name
    )
    features = declared.size_on(height)[0]
    to_plot = keras.layers.Reshape((-1, height, place.channels), name=f"{place.name}_plot")
    to_steps = keras.layers.Reshape((-1, features), name=f"{place.name}_steps")

    def apply(flow: Flow) -> None:
        plot = to_plot(padding.zero_padding(flow.values, flow.lengths))
        flow.values = to_steps(layer(ops.pad(plot, ((0, 0), (1, 1), (1, 1), (0, 0)))))
        flow.lengths = ops.floor_divide(flow.lengths + (stride - 1), stride)

    return Block(apply, features, [layer])


@build.register
def _patch(declared: layers.Patch, place: Place) -> Block:
    features = declared.size * place.features
    join = keras.layers.Reshape((-1, features), name=place.name)

    def apply(flow: Flow) -> None:
        groups, flow.lengths = padding.in_groups(flow.values, flow.lengths, declared.size)
        flow.values = join(groups)

    return Block(apply, features)


@build.register
def _layer_norm(declared: layers.LayerNorm, place: Place) -> Block:
    return _stepwise(keras.layers.LayerNormalization(name=place.name), place.features)


@build.register
def _dropout(declared: layers.Dropout, place: Place) -> Block:
    shape = (None, 1, None) if declared.locked and not place.pooled else None
    layer = keras.layers.Dropout(declared.rate, shape, next(place.seeds), name=place.name)

    def apply(flow: Flow) -> None:
        flow.values = layer(flow.values, training=flow.training)

    return Block(apply, place.features, [layer])


@build.register
def _dense(declared: layers.Dense, place: Place) -> Block:
    assert declared.units
    return _stepwise(dense(declared.units, place.name, place.seeds, declared.activation), declared.units)


def dense(units: int, name: str, seeds: Iterator[int], activation: str = "linear") -> Any:
    initializer = keras.initializers.GlorotUniform(next(seeds))
    return keras.layers.Dense(units, activation, kernel_initializer=initializer, name=name)


def _stepwise(layer: Any, features: int) -> Block:
    def apply(flow: Flow) -> None:
        flow.values = layer(flow.values)

    return Block(apply, features, [layer])
