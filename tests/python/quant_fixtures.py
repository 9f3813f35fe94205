"""Quantised copies of a small model. Each writer leaves the dequantised weights in the model."""

import copy

import numpy as np
from bert_fixtures import edit_json
from conftest import need_module
from llm_fixtures import make_model

torch = need_module("torch")
safetensors = need_module("safetensors.torch")

SIZES = {"hidden_size": 128, "intermediate_size": 256, "num_attention_heads": 4, "head_dim": 64}


def half_model(family="llama", **settings):
    """In float32, but with values that float16 holds."""
    return make_model(family, spread=0.05, **(SIZES | settings)).half().float()


def rewrite(folder, model, config, quantize):
    """quantize(name, weight) gives a layer's new tensors by their endings, and what they mean."""
    copy.deepcopy(model).half().save_pretrained(folder)
    file = folder / "model.safetensors"
    tensors = safetensors.load_file(file)
    dequantized = dict(tensors)
    for name in [name for name in tensors if name.endswith("_proj.weight")]:
        layer = name.removesuffix("weight")
        new, dequantized[name] = quantize(layer, tensors.pop(name).float())
        tensors |= {layer + ending: tensor.contiguous() for ending, tensor in new.items()}
    safetensors.save_file(dequantized, file)
    reference = type(model).from_pretrained(folder, dtype=torch.float32)
    reference = copy.deepcopy(reference)  # it may have mapped the file
    safetensors.save_file(tensors, file)
    edit_json(folder / "config.json", quantization_config=config)
    return reference


def words(values, bits, order=None):
    """Packs the last axis into int32, from the low bits up."""
    fields = values.numpy().astype(np.uint32).reshape(*values.shape[:-1], -1, 32 // bits)
    fields = fields[..., order] if order else fields
    shifted = fields << bits * np.arange(32 // bits, dtype=np.uint32)
    return torch.from_numpy(np.bitwise_or.reduce(shifted, -1).view(np.int32))


def integers(weight, bits, groups, is_symmetric):
    """Codes [N, K], with scales and zero points [N, G], for each input's group. Then the weight."""
    shape, most = (len(weight), int(groups.max()) + 1), 2**bits - 1
    scales = ((1 + torch.rand(shape)) * 0.2 / most).half()
    zeros = torch.full(shape, most // 2 + 1)
    if not is_symmetric:
        zeros += torch.randint(-2, 3, shape)
        zeros[0] = 0  # which borrows from the next, in GPTQ's first version
    codes = (weight / scales[:, groups] + zeros[:, groups]).round().clamp(0, most)
    return codes, scales, zeros, scales[:, groups].float() * (codes - zeros[:, groups])


def groups_of(inputs, size, has_act_order=False):
    groups = torch.arange(inputs) // (inputs if size < 0 else size)
    order = torch.randperm(inputs, generator=torch.Generator().manual_seed(1))
    return groups[order] if has_act_order else groups


def save_gptq(folder, model, stores_less_one=True, **settings):
    config = {"quant_method": "gptq", "bits": 4, "group_size": 32, "sym": True} | settings
    bits = config["bits"]

    def quantize(_, weight):
        groups = groups_of(weight.shape[1], config["group_size"], config.get("desc_act"))
        codes, scales, zeros, meaning = integers(weight, bits, groups, config["sym"])
        ones = words(torch.full_like(zeros.T, stores_less_one), bits)
        return {
            "qweight": words(codes, bits).T,
            "qzeros": words(zeros.T, bits) - ones,
            "scales": scales.T,
            "g_idx": groups.int(),
        }, meaning

    return rewrite(folder, model, config, quantize)


def save_awq(folder, model):
    def quantize(_, weight):
        codes, scales, zeros, meaning = integers(weight, 4, groups_of(weight.shape[1], 64), False)
        packed = (words(values.T, 4, [0, 2, 4, 6, 1, 3, 5, 7]) for values in (codes, zeros))
        return dict(zip(["qweight", "qzeros", "scales"], [*packed, scales.T], strict=True)), meaning

    config = {"quant_method": "awq", "bits": 4, "group_size": 64, "version": "GEMM"}
    return rewrite(folder, model, config, quantize)


def save_fp8_blocks(folder, model):
    """With Transformers' own quantiser."""
    transformers = need_module("transformers")
    fp8 = need_module("transformers.integrations.finegrained_fp8")
    config = transformers.FineGrainedFP8Config()
    quantizer = fp8.Fp8Quantize(type("Holder", (), {"quantization_config": config}))

    def quantize(layer, weight):
        made = quantizer.convert({layer + "weight": [weight]})
        codes, scales = made[layer + "weight"], made[layer + "weight_scale_inv"]
        meaning = codes.float() * scales.kron(torch.ones(128, 128))
        return {"weight": codes, "weight_scale_inv": scales}, meaning

    return rewrite(folder, model, config.to_dict(), quantize)


def save_compressed_tensors(folder, model, weights, input_activations=None, ignore=("lm_head",)):
    """With that package's own quantiser, writer and configuration."""
    package = need_module("compressed_tensors")
    q = need_module("compressed_tensors.quantization")
    scheme = q.QuantizationScheme(
        targets=["Linear"], weights=weights, input_activations=input_activations
    )
    own, settings = copy.deepcopy(model).half(), scheme.weights
    q.apply_quantization_config(
        own, q.QuantizationConfig(config_groups={"all": scheme}, ignore=list(ignore))
    )
    for name, layer in own.named_modules():
        if not hasattr(layer, "weight_scale"):
            continue
        rows, columns = (*layer.weight_scale.shape, 1)[:2]
        parts = layer.weight.data.unflatten(1, (columns, -1)).unflatten(0, (rows, -1))
        scale, zero = q.utils.calculate_qparams(parts.amin((1, 3)), parts.amax((1, 3)), settings)
        layer.weight_scale.data.copy_(scale.view_as(layer.weight_scale))
        layer.weight_zero_point.data.copy_(zero.view_as(layer.weight_scale))
        if hasattr(layer, "input_scale"):
            layer.input_scale.data.fill_(0.05)
        model.get_submodule(name).weight.data = q.fake_quantize(
            layer.weight.data, layer.weight_scale.data, layer.weight_zero_point.data, settings
        ).float()
    compressor = package.ModelCompressor.from_pretrained_model(own)
    compressor.compress_model(own)
    own.save_pretrained(folder)
    compressor.update_config(folder)
    return model
