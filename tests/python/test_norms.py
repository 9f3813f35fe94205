import numpy as np
import pytest

import phi_kernels
from phi_kernels import ops


def test_a_head_of_packed_qkv_is_normalised_in_place(torch, device):
    qkv = torch.randn(5, 3, 4, 64, device=device, dtype=torch.bfloat16)
    expected, weight = qkv.clone(), torch.randn(64, device=device)
    expected[:, 1] = torch.nn.functional.rms_norm(qkv[:, 1].float(), (64,), weight, 1e-6)
    keys = qkv[:, 1]
    out, residual_out, _ = ops.rms_norm(
        keys, norm_weight=weight, epsilon=1e-6, begin_norm_axis=-1, out=keys
    )
    assert out is keys and residual_out is None
    torch.testing.assert_close(qkv, expected)


def test_dynamic_quantisation_gives_what_an_fp8_product_takes(torch, device):
    x, weight = torch.randn(7, 256, device=device), torch.randn(256, device=device)
    out, scale, _ = ops.rms_norm_dynamic_quant(x, None, weight, 1e-6, torch.float8_e4m3fn)
    expected = torch.nn.functional.rms_norm(x, (256,), weight, 1e-6)
    assert out.dtype == torch.float8_e4m3fn
    torch.testing.assert_close(out.float() * scale, expected, rtol=2**-4, atol=1e-4)


def test_embeddings_come_as_lists_and_a_bad_id_is_reported():
    table, ones = np.float32([[1, 3], [5, 1]]), np.ones(2, np.float32)
    ids = [np.int64([[0, 1, 2]]), np.int32([[0, 1, 0]])]
    out = ops.fused_embedding_eltwise_layernorm(ids, [table, table], 0 * ones, ones)
    assert out == pytest.approx(np.float32([[[-1, 1], [1, -1], [0, 0]]]), abs=1e-5)
    assert phi_kernels.take_data_faults()
