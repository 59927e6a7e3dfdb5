"""A chain of layers, built and run in order."""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

from seqkit.network import pooling  # noqa: F401 (it registers its builders)
from seqkit.network.blocks import build
from seqkit.network.flow import Block, Flow, Place
from seqkit.network.padding import Tensor
from seqkit.recipe.chain import channels_after
from seqkit.recipe.layers import Layer, Pool


class Chain:
    def __init__(self, declared: list[Layer], start: Place) -> None:
        """`start` is the place of the first layer, and its name is the prefix of all."""
        self.declared, self.features = declared, start.features
        self.blocks: list[Block] = []
        for at, (layer, following) in enumerate(zip_longest(declared, declared[1:])):
            place = replace(
                start,
                name=f"{start.name}{layer.name}_{at + 1}",
                features=self.features,
                channels=channels_after(declared[:at]),
                pooled=not start.memory and any(earlier.pools for earlier in declared[:at]),
                before_last_step=following == Pool("last"),
            )
            self.blocks.append(build(layer, place))
            self.features = self.blocks[-1].features

    @property
    def layers(self) -> list[Any]:
        return [layer for block in self.blocks for layer in block.layers]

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
