"""Small seeded chat models that Transformers writes, and ways to run the example on them."""

import json
import sys

import numpy as np
from bert_fixtures import run
from conftest import BUILT, need_module

SPECIAL = ["<|end|>", "<|start|>"]
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}{{ eos_token }}\n"
    "{% endfor %}{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
VOCABULARY = 258
SHAPE = {
    "vocab_size": VOCABULARY,
    "hidden_size": 48,
    "intermediate_size": 72,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "bos_token_id": 1,
    "eos_token_id": 0,
}


def byte_tokenizer():
    """A token for each byte, after the two special ones."""
    tokenizers = need_module("tokenizers")
    bytewise = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    words = {word: i for i, word in enumerate(SPECIAL + sorted(bytewise.alphabet()))}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(words, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = bytewise, tokenizers.decoders.ByteLevel()
    return need_module("transformers").PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        eos_token=SPECIAL[0],
        bos_token=SPECIAL[1],
        chat_template=TEMPLATE,
    )


def make_model(family="llama", spread=0.2, **settings):
    torch, transformers = need_module("torch"), need_module("transformers")
    torch.manual_seed(1)
    config = transformers.AutoConfig.for_model(family, **(SHAPE | settings))
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    with torch.no_grad():
        # Far from their usual 0 and 1, so that a mistake with any of them shows.
        for parameter in model.parameters():
            parameter += spread * torch.randn_like(parameter)
    return model


def save_model(folder, family="llama", shard_size="1GB", fuses_experts=False, **settings):
    model = make_model(family, **settings)
    model.save_pretrained(folder, max_shard_size=shard_size, save_original_format=not fuses_experts)
    byte_tokenizer().save_pretrained(folder)
    return model


def prompts(*lengths):
    random = np.random.default_rng(2)
    return [random.integers(VOCABULARY, size=length).tolist() for length in lengths]


def device_option(device):
    return ["--device", "gpu" if device == "cuda" else "cpu"]


def run_llm(folder, batches, *options):
    lines = "".join(json.dumps(batch) + "\n" for batch in batches)
    return run(BUILT / "bin/llm", folder, *options, input=lines)


def replies(folder, batches, *options):
    """For each batch: each request's lines, and the number of steps."""
    done = run_llm(folder, batches, *options)
    assert done.returncode == 0, done.stderr
    lines, answers = iter(map(json.loads, done.stdout.splitlines()[1:])), []
    for batch in batches:
        own = [[] for _ in batch]
        while "steps" not in (line := next(lines)):
            own[line.pop("request")].append(line)
        answers.append((own, line["steps"]))
    return answers


def tokens_of(lines):
    return [line["token"] for line in lines]


def run_chat(model, *arguments, **options):
    fixed = ["--program", BUILT / "bin/llm", "--model", model, "--dtype", "float32"]
    script = BUILT / "share/llm/chat.py"
    return run(sys.executable, "-B", script, *fixed, *arguments, **{"input": ""} | options)
