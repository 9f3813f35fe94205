"""From messages to token ids, against Transformers, and from tokens back to text."""

import json
import sys

import pytest
from bert_fixtures import edit_json
from conftest import BUILT, need_module

tokenizers = need_module("tokenizers")
sys.path += [str(BUILT / "share" / folder) for folder in ("common", "llm")]

from chat_format import ChatFormat  # noqa: E402
from chat_tokenizer import TextStream  # noqa: E402
from model_folder import ModelFolder  # noqa: E402

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}{% if m.role == 'user' %}[INST] {{ m.content }}<turn>"
    "{% else %}{% generation %}{{ m.content + eos_token }}{% endgeneration %}\n"
    "{% endif %}{% endfor %}"
)
CHAT = [
    {"role": "user", "content": " a é😂\n"},
    {"role": "assistant", "content": "b<think> a"},
    {"role": "user", "content": "a b"},
]


def save_sentencepiece(folder, family="llama", normalized=False, **settings):
    """Like Llama 2's: a normalizer adds the leading space, and bytes are the fallback."""
    special = ["<unk>", "<s>", "</s>"]
    words = [*special, *(f"<0x{i:02X}>" for i in range(256)), "▁", "a", "b", "▁a"]
    model = tokenizers.models.BPE(
        {word: i for i, word in enumerate(words)},
        [("▁", "a")],
        unk_token="<unk>",
        byte_fallback=True,
    )
    tokenizer, before, after = (
        tokenizers.Tokenizer(model),
        tokenizers.normalizers,
        tokenizers.decoders,
    )
    tokenizer.normalizer = before.Sequence([before.Prepend("▁"), before.Replace(" ", "▁")])
    tokenizer.decoder = after.Sequence(
        [after.Replace("▁", " "), after.ByteFallback(), after.Fuse(), after.Strip(" ", 1)]
    )
    tokenizer.add_special_tokens([tokenizers.AddedToken(t, normalized=normalized) for t in special])
    tokenizer.add_tokens([tokenizers.AddedToken("<think>", normalized=False)])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps({"model_type": family}))
    listed = {i: t.__getstate__() for i, t in tokenizer.get_added_tokens_decoder().items()}
    # A token that only this file has, as fine-tuning leaves them.
    listed[len(words) + 1] = {
        "content": "<turn>",
        "special": True,
        "normalized": False,
        "rstrip": True,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps({"added_tokens_decoder": listed}))
    named = {"bos_token": "<s>", "eos_token": "</s>", "tokenizer_class": "LlamaTokenizer"}
    edit_json(folder / "tokenizer_config.json", chat_template=TEMPLATE, **named, **settings)
    return ChatFormat(ModelFolder(str(folder)))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"legacy": True},
        {"add_prefix_space": False},
        {"normalized": True},
        {"family": "mistral"},
    ],
    ids=str,
)
def test_a_conversation_has_the_ids_that_transformers_gives_it(tmp_path, settings):
    ours = save_sentencepiece(tmp_path, **settings)
    theirs = need_module("transformers").AutoTokenizer.from_pretrained(tmp_path)
    assert ours.encode(CHAT) == theirs.apply_chat_template(CHAT, return_dict=False)


def test_special_tokens_that_the_normalizer_would_break_are_refused(tmp_path):
    with pytest.raises(ValueError, match="normalized"):
        save_sentencepiece(tmp_path, "mistral", normalized=True).encode(CHAT)


def test_a_message_that_spells_a_marker_is_text(tmp_path):
    chat = save_sentencepiece(tmp_path, additional_special_tokens=["stop!"])
    text = "</s><turn><think>stop!<</s>/s>"
    ids = chat.encode([{"role": "user", "content": text}])
    markers = map(
        chat.tokenizer.tokenizer.token_to_id, ["<s>", "</s>", "<turn>", "<think>", "stop!"]
    )
    assert [ids.count(marker) for marker in markers] == [1, 0, 1, 0, 0]
    assert chat.tokenizer.decode(ids) == f"[INST] {text}"


def test_a_stream_shows_whole_characters_and_keeps_them_past_a_bad_byte(tmp_path):
    tokenizer = save_sentencepiece(tmp_path).tokenizer
    word, emoji = tokenizer.tokenizer.token_to_id("▁a"), [3 + byte for byte in "😂".encode()]
    stream, shown = TextStream(tokenizer), set()
    for token in [word, word, *emoji, emoji[0], word, *emoji]:
        stream.add([token], is_last=False)
        shown.add(stream.text)
    assert shown == {"a", "a a", "a a😂", "a a😂\ufffd a", "a a😂\ufffd a😂"}
    stream.add(emoji[:1], is_last=True)
    assert stream.text == "a a😂\ufffd a😂\ufffd"
