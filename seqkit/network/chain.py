"""A chain of layers, built and run in order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from seqkit.network import pooling  # noqa: F401 (it registers its builders)
from seqkit.network.blocks import build, dense
from seqkit.network.flow import Block, Flow, Place
from seqkit.network.padding import Tensor
from seqkit.recipe.chain import channels_after
from seqkit.recipe.layers import Layer, Pool, Residual


class Chain:
    def __init__(self, declared: Sequence[Layer], start: Place) -> None:
        """`start` is the place of the first layer, and its name is the prefix of all."""
        self.declared, self.features = declared, start.features
        self.blocks: list[Block] = []
        for at, (layer, following) in enumerate(zip_longest(declared, declared[1:])):
            place = replace(
                start,
                name=f"{start.name}{layer.name}_{at + 1}",
                features=self.features,
                channels=channels_after(declared[:at]),
                pooled=start.pooled or (not start.memory and any(one.pools for one in declared[:at])),
                before_last_step=following == Pool("last"),
            )
            self.blocks.append(build(layer, place))
            self.features = self.blocks[-1].features

    @property
    def layers(self) -> list[Any]:
        """The Keras layers, those of nested chains included."""
        layers = []
        for block in self.blocks:
            layers += block.layers + [layer for inner in block.chains for layer in inner.layers]
        return layers

    @property
    def state_shapes(self) -> list[tuple[int, ...]]:
        return [shape for block in self.blocks for shape in block.state_shapes]

    def __call__(self, flow: Flow) -> Flow:
        """The flow after the last layer. Given the whole chain's state, it holds the next."""
        state, flow = flow.state, replace(flow)
        next_state: list[Tensor] = []
        for block in self.blocks:
            flow.state = state[len(next_state) :][: len(block.state_shapes)]
            block.apply(flow)
            next_state += flow.state if state else []
        return replace(flow, state=next_state)


@build.register
def _residual(declared: Residual, place: Place) -> Block:
    inner = Chain(declared.chains[0], replace(place, name=f"{place.name}_"))
    projection = [] if inner.features == place.features else [dense(inner.features, place.name, place.seeds)]

    def apply(flow: Flow) -> None:
        after, skipped = inner(flow), projection[0](flow.values) if projection else flow.values
        flow.values, flow.state = after.values + skipped, after.state

    return Block(apply, inner.features, projection, inner.state_shapes, [inner])
