"""Answers prompts with a chat model on libphi. With no prompt, it holds a conversation."""

import argparse
import secrets
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "common"))

from chat_format import ChatFormat, Message
from chat_tokenizer import TextStream
from engine_process import EngineProcess
from generation import RANGES, USUAL_MAX_TOKENS, request_settings
from model_folder import ModelFolder
from user_text import check_decoded, plain_errors, read_lines, typed_lines

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def within(kind: type, least: float, most: float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not least <= (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}, but is {text}")
        return value

    return number


def parse_options() -> argparse.Namespace:
    epilog = "A sampling option that is left out has the model's own value."
    parser = argparse.ArgumentParser(prog="chat", description=__doc__, epilog=epilog)
    add, count = parser.add_argument, within(int, 1, 2**30)
    add("prompts", nargs="*", metavar="PROMPT", help="each gets a reply of its own")
    add("--file", type=Path, help="a UTF-8 file with one prompt a line; they follow any others")
    add("--model", default=DEFAULT_MODEL, help="a folder or a Hugging Face name (%(default)s)")
    add("--device", choices=["cpu", "gpu"], help="the default is a GPU, if there is one")
    add(
        "--dtype",
        choices=["float32", "float16", "bfloat16"],
        help="the default is the model's 16-bit type on a GPU or with quantised weights, "
        "and otherwise float32",
    )
    add("--quantize", choices=["int4", "int8", "fp8"], help="rounds a 16-bit model as it loads")
    add("--cache-dtype", choices=["e4m3"], help="keeps the KV cache in 8 bits")
    add("--ranks", type=count, help="splits the model among so many GPUs, or threads on the CPU")
    for key, kind, hint in [
        ("temperature", float, "0 always takes the likeliest token"),
        ("top_p", float, "1 is no limit"),
        ("top_k", int, "0 is no limit"),
        ("repetition_penalty", float, "1 is none"),
    ]:
        add(f"--{key.replace('_', '-')}", type=within(kind, *RANGES[key][1:]), help=hint)
    add("--seed", type=within(int, -(2**63), 2**63 - 1), help="makes sampled replies repeatable")
    add("--max-tokens", type=count, help=f"of a reply (the model's, or {USUAL_MAX_TOKENS})")
    add("--cache-tokens", type=count, help="the size of the KV cache (what fits in 4 GiB)")
    add("--program", default="llm", help="the built engine (%(default)s)")
    return parser.parse_intermixed_args()


def gather_prompts(options: argparse.Namespace) -> dict[str, str]:
    """Each by the name that a message gives it. A file's blank lines are skipped."""
    prompts = {f"prompt {number}": text for number, text in enumerate(options.prompts, 1)}
    for name, text in prompts.items():
        check_decoded(text, name)
    if options.file:
        lines = enumerate(read_lines(options.file), 1)
        prompts |= {f"{options.file}, line {n}": text for n, text in lines if text.strip()}
        if not prompts:
            raise ValueError(f"{options.file}: it has no prompts")
    return prompts


def note(text: str) -> None:
    sys.stdout.flush()
    print(text, file=sys.stderr)


@dataclass
class Reply:
    name: str
    messages: list[Message]
    stream: TextStream
    printed: int | None = None  # characters, once it has begun
    end: str = ""
    error: str = ""

    def take(self, line: dict[str, Any]) -> None:
        self.end, self.error = line.get("end", ""), line.get("error", "")
        is_text = "token" in line and self.end != "stop"
        self.stream.add([line["token"]] if is_text else [], is_last=bool(self.end or self.error))


@dataclass
class Chat:
    engine: EngineProcess
    format: ChatFormat
    settings: dict[str, Any]
    seed: int | None

    def new_reply(self, name: str, history: list[Message], text: str) -> Reply:
        messages = [*history, {"role": "user", "content": text}]
        return Reply(name, messages, TextStream(self.format.tokenizer))

    def answer(self, replies: list[Reply]) -> None:
        """All are worked out together. They are printed in order, as their tokens arrive."""
        asked, requests = [], []
        for reply in replies:
            try:
                requests.append(self._request(reply))
                asked.append(reply)
            except ValueError as error:
                reply.error = str(error)
        times, unprinted = [time.perf_counter()], 0
        line = self.engine.ask(requests)
        while True:
            if "request" in line:
                asked[line["request"]].take(line)
            times += [time.perf_counter()] * ("token" in line)
            while unprinted < len(replies) and self._print(replies[unprinted], len(replies) > 1):
                unprinted += 1
            if "steps" in line:
                break
            line = self.engine.read()

        if tokens := len(times) - 1:
            rate = (
                f", then {(tokens - 1) / (times[-1] - times[1]):.1f} a second" if tokens > 1 else ""
            )
            note(f"[{tokens} tokens: the first after {times[1] - times[0]:.2f} s{rate}]")

    def _request(self, reply: Reply) -> dict[str, Any]:
        seed = secrets.randbits(63) if self.seed is None else self.seed
        return self.settings | {"prompt": self.format.encode(reply.messages), "seed": seed}

    def _print(self, reply: Reply, with_prompt: bool) -> bool:
        """Prints what is new, and says whether that was all."""
        if reply.printed is None and with_prompt:
            prompt = reply.messages[-1]["content"]
            print(f"> {prompt if len(prompt) <= 200 else prompt[:197] + '...'}")
        is_over, text = bool(reply.end or reply.error), reply.stream.text
        print(text[reply.printed :], end="", flush=True)
        reply.printed = len(text)
        if is_over:
            print("\n" * (bool(reply.end or text) + with_prompt), end="")
            self._explain(reply)
        return is_over

    def _explain(self, reply: Reply) -> None:
        about = self.engine.about
        can_grow = about["context"] < about["positions"]
        advice = f"; --cache-tokens can raise that to {about['positions']}" if can_grow else ""
        most = self.settings["max_tokens"]
        reasons = {
            "": reply.error + advice * ("context" in reply.error),
            "context": f"the reply filled the context of {about['context']} tokens{advice}",
            "max_tokens": f"the reply was cut at {most} tokens; see --max-tokens",
        }
        if reply.end != "stop":
            note(f"chat: {reply.name}: {reasons[reply.end]}")


def converse(chat: Chat) -> bool:
    """A message that gets no reply is forgotten, so that a shorter one can follow."""
    if sys.stdin.isatty():
        note("Type a message and Enter. Ctrl-D ends the conversation.")
    history: list[Message] = []
    has_failed = False
    for text in filter(str.strip, typed_lines("> ")):
        reply = chat.new_reply("the conversation", history, text)
        chat.answer([reply])
        has_failed |= bool(reply.error)
        if not reply.error:
            history = [*reply.messages, {"role": "assistant", "content": reply.stream.text}]
    return not has_failed


def run(options: argparse.Namespace) -> bool:
    """Whether every prompt was answered."""
    prompts = gather_prompts(options)
    given = {
        name: getattr(options, name.replace("-", "_"))
        for name in ("device", "dtype", "quantize", "cache-dtype", "cache-tokens", "ranks")
    }
    flags = [word for name, value in given.items() if value for word in (f"--{name}", str(value))]

    # All that can be refused is, before the weights are fetched.
    folder = ModelFolder(options.model)
    with EngineProcess(options.program, folder.require("config.json").parent, ["--check", *flags]):
        chat_format = ChatFormat(folder)
    settings = request_settings(folder, options, chat_format.tokenizer.end_token)

    with EngineProcess(options.program, folder.require_weights(), flags) as engine:
        note(f"[{options.model} on {engine.about['device']}, in {engine.about['dtype']}]")
        chat = Chat(engine, chat_format, settings, options.seed)
        if not prompts:
            return converse(chat)
        replies = [chat.new_reply(name, [], text) for name, text in prompts.items()]
        chat.answer(replies)
        return not any(reply.error for reply in replies)


def main() -> None:
    options = parse_options()
    with plain_errors("chat"):
        if not run(options):
            raise SystemExit(1)


if __name__ == "__main__":
    main()
