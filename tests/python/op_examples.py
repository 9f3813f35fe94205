"""A valid call of every op, for any batch, with the same values each time."""

from conftest import need_module

torch = need_module("torch")


def examples(b, device):
    """By the op's name: the arguments and keywords, for its function and its operator alike."""
    generator = torch.Generator().manual_seed(b)

    def x(*shape):
        return torch.rand(shape, generator=generator).to(device)

    def ids(bound, *shape, dtype=torch.int64):
        return torch.randint(bound, shape, generator=generator, dtype=dtype).to(device)

    def count(n, step=1):
        return step * torch.arange(n, dtype=torch.int32, device=device)

    def cache():
        return x(64, 16, 2, 8)

    here = {"device": torch.device(device)}
    calls = {
        **{name: (x(b, 1, 8), x(4, 8)) for name in ("add", "multiply")},
        **{name: (x(b, 8) > 0.5, [1]) for name in ("all", "all_raw", "any", "any_raw")},
        **{name: (x(b, 8), 1) for name in ("argmax", "argmin", "softmax")},
        **{
            name + raw: (x(b, 8, 4), [1])
            for name in ("max", "mean", "min", "sum")
            for raw in ("", "_raw")
        },
        "all_gather": (x(b, 8), 1),
        **{name: (x(b, 8),) for name in ("all_reduce", "all_to_all")},
        "all_reduce_rms_norm": (x(b, 8), x(b, 8), x(8), 1e-6),
        "assign_pos": (ids(1, b), ids(1, 1) + b, torch.tensor([b])),
        "cast": (x(b, 8), torch.float16),
        "contiguous": (x(8, b).T,),
        "cumsum": (ids(9, b, 8), 0, True),
        "dynamic_quant": (x(b, 8), torch.int8),
        "embedding": (ids(9, b, 4), x(9, 8)),
        "fc": (x(b, 8), x(8, 4), x(4)),
        "flash_attn": (x(2, b, 4, 8), x(2, 9, 2, 8), x(2, 9, 2, 8)),
        "flash_attn_unpadded": (
            *(x(2 * b, 4, 8) for _ in "qkv"),
            *(count(b + 1, 2) for _ in "qk"),
            *(None, None, b, b, 0.5),
        ),
        "fused_bias_residual_layernorm": (x(b, 8), x(8), x(b, 8), x(8), x(8), 1e-5),
        "fused_embedding_eltwise_layernorm": (
            [ids(9, b, 4), ids(9, b, 4)],
            [x(9, 8), x(9, 8)],
            *(x(8), x(8)),
        ),
        "fused_rotary_position_embedding": (x(b, 7, 2, 8), x(b, 7, 2, 8)),
        "gaussian_inplace": (x(b, 8), 0.0, 1.0, 7),
        "gelu": (x(b, 8),),
        "grouped_linear": (x(b, 8), x(2, 4, 8), count(3), count(2 * b), *[None] * 4, 2),
        "layer_norm": (x(b, 4, 8), x(8), x(8), 1e-5, 2),
        "limit_by_capacity": (ids(9, b), ids(9, b), 1),
        "linear": (x(b, 8), x(16, 8), None, None, "swiglu"),
        "matmul": (x(b, 4, 8), x(b, 8, 2)),
        "moe_combine": (x(9, 8), x(b, 2), ids(9, b, 2)),
        "moe_gate": (x(b, 8), None, 2),
        "moe_sort": (ids(4, b, 2), 4),
        "multihead_matmul": (x(b, 4, 8), x(8, 3, 8), x(3, 8), None, False, True, False, 0.5, 2),
        "number_count": (ids(4, b), 4),
        "paged_attention": (
            *(x(b, 4, 8), cache(), cache(), ids(64, b, 2, dtype=torch.int32)),
            *(count(b + 1), ids(32, b, dtype=torch.int32) + 1, None, None, None, 0.5),
        ),
        "penalize_logits": (x(b, 9), ids(9, b, 4), ids(4, b), None, x(b) + 1),
        "prod": (x(b, 8), [0]),
        "prune_gate_by_capacity": (ids(4, b), ids(9, 4), 4, 1),
        "quant_linear": (
            x(b, 32).half(),
            ids(256, 8, 16, dtype=torch.uint8),
            x(8, 1),
            *[None] * 5,
            4,
        ),
        "random_routing": (x(b), x(b, 2), ids(4, b, 2)),
        "rms_norm": (x(b, 8), None, x(b, 8), x(8), None, 1e-6, 1),
        "rms_norm_dynamic_quant": (x(b, 8), None, x(8), 1e-6, torch.int8),
        "rope_cache_append": (
            *(x(b, 4, 8), x(b, 2, 8), x(b, 2, 8), ids(9, b), x(9, 8), count(b)),
            *(cache(), cache()),
        ),
        "sample_logits": (x(b, 40), x(b), ids(9, b), x(b), None, ids(99, b), ids(9, b)),
        "scale": (x(b, 8), 2.5),
        "segment_mean": (x(2 * b, 8), count(b + 1, 2)),
        "skip_layernorm": (x(b, 8), x(b, 8), x(8), x(8), 1e-5),
        "swiglu": (x(b, 8),),
        "top_logprobs": (x(b, 9), 2),
        "top_p_sampling": (x(b, 9), x(b), None, None, 7, 2),
        "transpose": (x(b, 4, 8), [2, 0, 1]),
        "uniform_inplace": (x(b, 8), 0.0, 1.0, 7),
        "weight_pack": (ids(16, b, 40, dtype=torch.uint8), 4),
    }
    return {name: (arguments, {}) for name, arguments in calls.items()} | {
        "full": (([b, 8], 2.5), here),
        "gaussian": (([b, 8], 0.0, 1.0, 7), here),
        **dict.fromkeys(["uniform", "uniform_raw"], (([b, 8], torch.float32, 0, 1, 7), here)),
    }
