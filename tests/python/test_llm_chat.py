"""chat.py: templates, settings and what it prints."""

import shutil

import pytest
from bert_fixtures import assert_refused, edit_json
from llm_fixtures import byte_tokenizer, device_option, run_chat, save_model

SHORT = ["--max-tokens", "12"]


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    return folder, save_model(folder, shard_size="40KB")


@pytest.fixture
def copy(llama, tmp_path):
    return shutil.copytree(llama[0], tmp_path / "model")


@pytest.fixture
def expected(torch, llama):
    """Transformers' greedy reply to turns that alternate, the user's first."""

    def expected(*turns, tokens=12):
        messages = [
            {"role": ["user", "assistant"][i % 2], "content": t} for i, t in enumerate(turns)
        ]
        tokenizer = byte_tokenizer()
        prompt = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )["input_ids"]
        made = llama[1].generate(
            prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=tokens
        )
        return tokenizer.decode(made[0, prompt.shape[1] :], skip_special_tokens=True)

    return expected


def printed(*arguments, status=0, **options):
    done = run_chat(*arguments, **options)
    assert done.returncode == status, done.stderr
    return done.stdout


def as_read(text):
    """A pipe in text mode makes each line end a newline."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def test_one_reply_is_alone_on_stdout(device, llama, expected):
    done = run_chat(llama[0], "Café 猫?", "--max-tokens", "60", *device_option(device))
    assert done.stdout == as_read(expected("Café 猫?", tokens=60) + "\n")
    assert "in float32" in done.stderr and "a second" in done.stderr


def test_a_prompt_that_cannot_fit_leaves_the_others_to_finish(llama, expected, tmp_path):
    (tmp_path / "prompts").write_text(f"\n{'x' * 300}\ntwo\n", "utf-8-sig", newline="\r\n")
    done = run_chat(llama[0], "one", "--file", tmp_path / "prompts", *SHORT)
    assert_refused(done, "prompts, line 2: its 320 tokens", "context of 256")
    long = "x" * 197 + "..."
    assert done.stdout == as_read(
        f"> one\n{expected('one')}\n\n> {long}\n\n> two\n{expected('two')}\n\n"
    )


def test_a_conversation_remembers_all_but_what_failed(llama, expected):
    first = expected("one")
    said = printed(llama[0], *SHORT, input=f"\ufeffone\r\n\n{'x' * 300}\ntwo\n", status=1)
    assert said == as_read(f"{first}\n{expected('one', first, 'two')}\n")


def test_a_template_that_refuses_one_prompt_leaves_the_others_to_finish(copy, expected):
    template = copy / "chat_template.jinja"
    refusal = "{% if messages[0].content == 'x' %}{{ raise_exception('not x') }}{% endif %}"
    template.write_text(refusal + template.read_text())
    done = run_chat(copy, "x", "hi", *SHORT)
    assert_refused(done, "prompt 1: the model's chat template failed: not x")
    assert done.stdout == as_read(f"> x\n\n> hi\n{expected('hi')}\n\n")


def test_the_models_sampling_settings_hold_unless_an_option_says_otherwise(copy, expected):
    greedy = as_read(expected("hi") + "\n")
    settings = copy / "generation_config.json"
    edit_json(settings, do_sample=True, temperature=5, max_new_tokens=12)
    seeded = printed(copy, "hi", "--seed", "3")
    assert greedy != seeded == printed(copy, "hi", "--seed", "3") != printed(copy, "hi")
    assert (
        printed(copy, "hi", "--temperature", "0") == printed(copy, "hi", "--top-p", "0") == greedy
    )
    edit_json(settings, top_k=1)
    assert printed(copy, "hi") == greedy
    edit_json(settings, eos_token_id=list(range(258)))
    assert printed(copy, "hi") == "\n"


def test_an_older_folder_keeps_its_template_among_the_tokenizers_settings(copy, expected):
    template = (copy / "chat_template.jinja").read_text()
    (copy / "chat_template.jinja").unlink()
    assert_refused(run_chat(copy, "hi"), "no chat template")
    for saved in (
        template,
        [{"name": "tool_use", "template": ""}, {"name": "default", "template": template}],
    ):
        edit_json(
            copy / "tokenizer_config.json", chat_template=saved, eos_token={"content": "<|end|>"}
        )
        assert printed(copy, "hi", *SHORT) == as_read(expected("hi") + "\n")


def test_all_refusals_come_before_the_weights_are_needed(copy):
    for file in copy.glob("model*"):
        file.unlink()
    assert_refused(run_chat(copy, "hi"), "model.safetensors: No such file")
    for key, value in ("eos_token_id", ["</s>"]), ("top_k", -1), ("num_beams", 4):
        edit_json(copy / "generation_config.json", **{key: value})
        assert_refused(run_chat(copy, "hi"), "generation_config.json", key)
    (copy / "chat_template.jinja").write_text("{{ messages[0].content[0]['text'] }}")
    assert_refused(run_chat(copy, "hi"), "leaves out the user's text")
    (copy / "chat_template.jinja").write_text("{{ raise_exception('it needs a system turn') }}")
    assert_refused(run_chat(copy, "hi"), "chat template", "it needs a system turn")
    (copy / "chat_template.jinja").write_text("{% for %}")
    assert_refused(run_chat(copy, "hi"), "chat template is damaged")
    edit_json(copy / "config.json", model_type="gpt2")
    assert_refused(run_chat(copy, "hi"), "config.json", "gpt2")


def test_bad_prompts_and_options_are_named(llama, tmp_path):
    file = tmp_path / "prompts"
    file.write_text("hello", "utf-16")
    assert_refused(run_chat(llama[0], "--file", file), file, "not UTF-8")
    file.write_text("\n \n")
    assert_refused(run_chat(llama[0], "--file", file), file, "no prompts")
    done = run_chat(llama[0], "hi", "--top-p", "nan")
    assert done.returncode == 2 and "--top-p: must be from 0 to 1" in done.stderr
