"""Networks for images of about 32x32 pixels, which timm's stems would shrink too early."""

from collections.abc import Callable, Sequence
from functools import partial

from torch import Tensor, nn


def _conv(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)


def _activate(width: int) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(inplace=True))


class PreActBlock(nn.Module):
    """He et al. 2016, "Identity mappings in deep residual networks"."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.activate = _activate(inputs)
        self.residual = nn.Sequential(
            _conv(inputs, outputs, stride), _activate(outputs), _conv(outputs, outputs)
        )
        self.project = _conv(inputs, outputs, stride, kernel=1) if inputs != outputs else None

    def forward(self, x: Tensor) -> Tensor:
        activated = self.activate(x)
        return self.residual(activated) + (x if self.project is None else self.project(activated))


class BasicBlock(nn.Module):
    """He et al. 2016, "Deep residual learning for image recognition"."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            _conv(inputs, outputs, stride),
            _activate(outputs),
            _conv(outputs, outputs),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Sequential()
        if inputs != outputs:
            self.shortcut.extend([_conv(inputs, outputs, stride, 1), nn.BatchNorm2d(outputs)])

    def forward(self, x: Tensor) -> Tensor:
        return (self.residual(x) + self.shortcut(x)).relu_()


def _resnet(block: type[PreActBlock | BasicBlock], depths: Sequence[int]) -> nn.Module:
    blocks, inputs = [], 64
    for width, depth in zip((64, 128, 256, 512), depths, strict=True):
        for _ in range(depth):
            blocks.append(block(inputs, width, stride=width // inputs))
            inputs = width
    body = [*blocks, _activate(512)] if block is PreActBlock else [_activate(64), *blocks]
    return nn.Sequential(_conv(3, 64), *body, nn.AdaptiveAvgPool2d(1), nn.Flatten())


def _small_cnn() -> nn.Module:
    """Five convolutions at a fortieth of PreAct ResNet-18's arithmetic, for training on a CPU."""
    return nn.Sequential(
        *(_conv(3, 32, stride=2, kernel=4), _activate(32)),
        *(_conv(32, 64), nn.MaxPool2d(2), _activate(64)),
        *(_conv(64, 128), nn.MaxPool2d(2), _activate(128)),
        *(_conv(128, 128), _activate(128)),
        *(_conv(128, 128), _activate(128)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
    )


SMALL_NETS: dict[str, tuple[Callable[[], nn.Module], int]] = {
    "preact-resnet18": (partial(_resnet, PreActBlock, (2, 2, 2, 2)), 512),
    "preact-resnet34": (partial(_resnet, PreActBlock, (3, 4, 6, 3)), 512),
    "cifar-resnet34": (partial(_resnet, BasicBlock, (3, 4, 6, 3)), 512),
    "small-cnn": (_small_cnn, 128),
}
"""Each name's constructor and feature width."""
