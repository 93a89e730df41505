"""A learned layer's weights, checked and laid out for kernels/layers.c."""

import numpy as np

MOST_WEIGHT = 64


cdef class Layer:
    """From `arrays`: int8 `name` of (out, size, size, inputs), `name.scale` and `name.bias`."""

    def __cinit__(self, arrays, name, int inputs, int size=1, int stride=1):
        given = np.asarray(arrays[name], np.int8)
        self.scale, self.bias = (np.array(arrays[f"{name}.{each}"], np.float32) for each in ("scale", "bias"))
        out = len(given)
        if not (
            given.shape[1:] == (size, size, inputs) and out == self.scale.shape[0] == self.bias.shape[0]
            and given.size and out % 16 == inputs % 4 == size * inputs % 8 == 0
            and np.abs(given, dtype=int).max() <= MOST_WEIGHT
        ):
            raise ValueError(f"the weights of {name} do not fit")
        self.weights = given.reshape(out // 16, 16, -1, 4).transpose(0, 2, 1, 3).flatten()
        self.layer = gr_layer(&self.weights[0], &self.scale[0], &self.bias[0], inputs, out, size, stride)
