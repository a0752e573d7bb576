"""A picture encoder: one convolution, and the mean of each channel's rows."""

from torch import nn

from rollick.nn.layers import Conv, LeakyReLU
from rollick.nn.pictures import Design


class RowMean(nn.Module):
    def forward(self, x):
        """(n, C, H, W) to (n, C, 1, W)."""
        return x.mean(2, keepdim=True)

    def emit(self, x):
        """The same in ONNX, opset 9. Each run checks the two against each other as it starts."""
        return x.op("ReduceMean", axes=[2], keepdims=1)


POOLED = Design(lambda channels: [Conv(channels, 8, 3, 2), LeakyReLU(), RowMean()], min_side=3)
