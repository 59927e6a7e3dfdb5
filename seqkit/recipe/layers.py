"""Each layer's declaration. Its fields are its arguments, and their annotations are their limits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Annotated, ClassVar, Literal, get_args

from seqkit.errors import UserError
from seqkit.recipe.arguments import SOFTMAX_ADVICE, Boolean, Fraction, IntUpTo, OneOf

MAX_LAYERS = 64  # nested ones included
MAX_DEPTH = 4  # of chains within chains
MAX_UNITS = 8192
MAX_MATRIX_UNITS = 256  # training keeps units² numbers for every step of every example in a batch

Size = Annotated[int, IntUpTo(MAX_UNITS)]
Steps = Annotated[int, IntUpTo(1024)]
Rate = Annotated[float, Fraction()]
Flag = Annotated[bool, Boolean()]
Activation = Annotated[str, OneOf(("linear", "relu", "tanh", "sigmoid", "gelu"))]
Pooling = Literal["last", "mean", "max"]


@dataclass(frozen=True)
class Layer:
    name: ClassVar[str]
    sees_future: ClassVar[bool] = False
    changes_length: ClassVar[bool] = False
    mixes_steps: ClassVar[bool] = False
    pools: ClassVar[bool] = False  # it turns the steps of a sequence into one vector
    positional_count: ClassVar[int] = 1  # leading arguments that the notation shows, without their names

    def __init_subclass__(cls) -> None:
        cls.name = cls.__name__.lower()

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value == field.default:
                continue
            if value == "softmax":
                raise UserError(SOFTMAX_ADVICE, key="layers")
            _, validator = get_args(field.type)
            if problem := validator.validate(value):
                raise UserError(f"the {field.name} of {self.name} {problem}", key="layers")

    @property
    def downsampling_factor(self) -> int:
        """The factor by which it downsamples the steps. Global pooling does not count."""
        return 1

    @property
    def centred(self) -> bool:
        """Whether it reads the steps on both sides, except where the task makes it causal."""
        return False

    def estimate_size(self, features: int) -> tuple[int, int]:
        """Returns its output width and approximate number of weights, without building it."""
        return features, 0

    def __str__(self) -> str:
        arguments = []
        for position, field in enumerate(fields(self)):
            value = getattr(self, field.name)
            if position < self.positional_count:
                arguments.append(str(value))
            elif value != field.default:
                arguments.append(f"{field.name}={str(value).lower()}")
        return f"{self.name}({', '.join(arguments)})" if arguments else self.name


@dataclass(frozen=True)
class Recurrent(Layer):
    units: Size

    cell: ClassVar[Literal["lstm", "gru", "rnn", "slstm", "mlstm"]]
    directions: ClassVar[Literal[1, 2]] = 1
    mixes_steps = True

    def estimate_size(self, features: int) -> tuple[int, int]:
        width = self.units * self.directions
        return width, {"lstm": 4, "gru": 3, "rnn": 1, "slstm": 4}[self.cell] * width * (features + self.units)

    def why_not_cudnn(self) -> str | None:
        return f"cuDNN has no {self.cell}"


@dataclass(frozen=True)
class ClassicRecurrent(Recurrent):
    """A layer for which ONNX has a fused op."""

    activation: Annotated[str, OneOf(("tanh", "relu", "sigmoid"))] = "tanh"
    dropout: Rate = 0.0  # on the layer's input
    recurrent_dropout: Rate = 0.0

    def why_not_cudnn(self) -> str | None:
        if self.cell == "rnn":
            return "rnn has no cuDNN form in Keras"
        if self.activation != "tanh":
            return f"cuDNN needs the tanh activation, not {self.activation}"
        if self.recurrent_dropout:
            return "cuDNN has no recurrent dropout"
        return None


@dataclass(frozen=True)
class Lstm(ClassicRecurrent):
    peephole: Flag = False  # the gates also see the cell state

    cell = "lstm"

    def why_not_cudnn(self) -> str | None:
        return "cuDNN has no peepholes" if self.peephole else super().why_not_cudnn()


@dataclass(frozen=True)
class BiLstm(Lstm):
    directions = 2
    sees_future = True


@dataclass(frozen=True)
class Gru(ClassicRecurrent):
    cell = "gru"


@dataclass(frozen=True)
class BiGru(ClassicRecurrent):
    cell = "gru"
    directions = 2
    sees_future = True


@dataclass(frozen=True)
class Rnn(ClassicRecurrent):
    cell = "rnn"


@dataclass(frozen=True)
class ExtendedRecurrent(Recurrent):
    """One of xLSTM's layers, which have an exponential input gate."""

    dropout: Rate = 0.0  # on the layer's input


@dataclass(frozen=True)
class SLstm(ExtendedRecurrent):
    cell = "slstm"


@dataclass(frozen=True)
class MLstm(ExtendedRecurrent):
    units: Annotated[int, IntUpTo(MAX_MATRIX_UNITS)]

    cell = "mlstm"

    def estimate_size(self, features: int) -> tuple[int, int]:
        return self.units, (4 * self.units + 2) * features


@dataclass(frozen=True)
class Embedding(Layer):
    size: Size
    dropout: Rate = 0.0  # of whole tokens

    def estimate_size(self, features: int) -> tuple[int, int]:
        return self.size, self.size * features


@dataclass(frozen=True)
class Conv(Layer):
    """Keeps the length, and is causal where the task predicts the next step."""

    filters: Size
    width: Steps = 3
    activation: Activation = "relu"

    mixes_steps = True
    positional_count = 2

    @property
    def centred(self) -> bool:
        return self.width > 1

    def estimate_size(self, features: int) -> tuple[int, int]:
        return self.filters, self.filters * self.width * features


@dataclass(frozen=True)
class Downsampling(Layer):
    """Merges several steps into one."""

    sees_future = True
    changes_length = True
    mixes_steps = True


@dataclass(frozen=True)
class Conv2d(Downsampling):
    """Reads steps × features as an image, through 3 × 3 filters. It halves the height."""

    filters: Annotated[int, IntUpTo(512)]
    stride: Annotated[int, IntUpTo(3)] = 1  # steps that become one

    positional_count = 2

    @property
    def downsampling_factor(self) -> int:
        return self.stride

    def estimate_size(self, features: int) -> tuple[int, int]:
        return -(-features // 2) * self.filters, 9 * self.filters  # assumes one input channel


@dataclass(frozen=True)
class Patch(Downsampling):
    """Joins `size` steps into one, counted back from the newest."""

    size: Steps

    @property
    def downsampling_factor(self) -> int:
        return self.size

    def estimate_size(self, features: int) -> tuple[int, int]:
        return self.size * features, 0


@dataclass(frozen=True)
class Pool(Downsampling):
    how: Annotated[Pooling, OneOf(get_args(Pooling))] = "last"

    pools = True


@dataclass(frozen=True)
class Attention(Downsampling):
    """Pools the steps by learned weights. In a decoder, it appends the encoder's context to each step."""

    pools = True

    def estimate_size(self, features: int) -> tuple[int, int]:
        return features, features * features


@dataclass(frozen=True)
class LayerNorm(Layer):
    pass


@dataclass(frozen=True)
class Dropout(Layer):
    rate: Rate
    locked: Flag = False  # the same features are dropped at every step


@dataclass(frozen=True)
class Dense(Layer):
    """Without `units` it is the output, which the task sizes."""

    units: Annotated[int | None, IntUpTo(MAX_UNITS)] = None
    activation: Activation = "linear"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.units is None and self.activation != "linear":
            raise UserError(
                "a dense with no size is the output, and the task chooses its activation. "
                f"Write a bare `dense`, or dense(64, {self.activation}) for a hidden layer.",
                key="layers",
            )

    def estimate_size(self, features: int) -> tuple[int, int]:
        return self.units or features, (self.units or 0) * features

    def __str__(self) -> str:
        if self.units is None:
            return "dense"
        if self.activation == "linear":
            return f"dense({self.units})"
        return f"dense({self.units}, {self.activation})"


@dataclass(frozen=True)
class Nested(Layer):
    """Its arguments are chains. Its flags do not cover their layers, so check those with `flattened`."""

    chains: tuple[tuple[Layer, ...], ...]

    def __post_init__(self) -> None:
        for layer in flattened(*self.chains):
            if isinstance(layer, Embedding) or layer == Dense():
                raise UserError(f"{layer} belongs at an end of the whole chain. Move it out of {self.name}.")

    def __str__(self) -> str:
        return f"{self.name}({', '.join(' → '.join(map(str, chain)) for chain in self.chains)})"


@dataclass(frozen=True)
class Residual(Nested):
    """Adds a chain's input to its output, through a linear projection if their widths differ."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.chains) != 1:
            raise UserError("residual takes one chain, as in residual(lstm(64) → dropout(0.2)).")
        for layer in flattened(*self.chains):
            if layer.changes_length:
                raise UserError(f"residual adds step to step, so it cannot hold {layer}. Move that out.")

    def estimate_size(self, features: int) -> tuple[int, int]:
        width, weights = features, 0
        for layer in self.chains[0]:
            width, layer_weights = layer.estimate_size(width)
            weights += layer_weights
        return width, weights + (0 if width == features else features * width)


def flattened(*chains: Iterable[Layer]) -> Iterator[Layer]:
    """Yields every layer at any depth, in the order written."""
    for chain in chains:
        for layer in chain:
            yield layer
            if isinstance(layer, Nested):
                yield from flattened(*layer.chains)


LAYERS: dict[str, type[Layer]] = {
    layer.name: layer
    for layer in (
        *(Lstm, BiLstm, Gru, BiGru, Rnn, SLstm, MLstm),
        *(Embedding, Conv, Conv2d, Patch, Pool, Attention, LayerNorm, Dropout, Dense, Residual),
    )
}
