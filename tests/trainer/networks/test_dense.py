import torch

from trainer.networks.dense import Dense


def test_a_large_batch_gives_the_values_and_gradients_of_a_plain_product():
    torch.manual_seed(0)
    layer, rows = Dense(300, 200), torch.randn(400, 300, requires_grad=True)
    results = [
        (outputs, *torch.autograd.grad(outputs.square().mean(), [rows, layer.weight, layer.bias]))
        for outputs in (layer(rows), layer._as_convolution(rows), rows @ layer.weight.T + layer.bias)
    ]
    torch.testing.assert_close(results[:2], [results[2]] * 2, atol=1e-4, rtol=1e-4)
