"""A model's files, in a folder or on the Hugging Face Hub. A ValueError names a bad one."""

import json
import sys
from http import HTTPStatus
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, LocalEntryNotFoundError


def _means_no_such_file(error: Exception) -> bool:
    """A file that could not be asked for may exist, and may change the vectors."""
    if not isinstance(error, LocalEntryNotFoundError):
        return isinstance(error, EntryNotFoundError)
    # A mirror's 404 lacks the Hub's error header, so the client reports it as a network fault.
    cause = error.__cause__
    return isinstance(cause, HfHubHTTPError) and cause.response.status_code == HTTPStatus.NOT_FOUND


class ModelFolder:
    """A file on the Hub is fetched when it is first asked for, and then comes from the cache."""

    def __init__(self, model: str, subfolder: str = "") -> None:
        self._is_local = Path(model).is_dir()
        if not self._is_local and (Path(model).exists() or model.startswith((".", "/", "~"))):
            raise ValueError(f"{model} is not a folder; name the one that holds config.json")
        self._model, self._subfolder = model, Path(subfolder)

    def __truediv__(self, subfolder: str) -> "ModelFolder":
        return ModelFolder(self._model, str(self._subfolder / subfolder))

    def name_of(self, file: str) -> str:
        return str(self._model / self._subfolder / file)

    def find(self, file: str) -> Path | None:
        if not self._is_local:
            return self._fetch((self._subfolder / file).as_posix())
        path = Path(self.name_of(file))
        return path if path.exists() else None

    def require(self, file: str) -> Path:
        path = self.find(file)
        if path is None:
            raise ValueError(f"{self.name_of(file)}: No such file")
        return path

    def require_weights(self) -> Path:
        """The folder that has them: model.safetensors, or the shards that its index lists."""
        whole, index = "model.safetensors", "model.safetensors.index.json"
        if self.find(whole) or not self.find(index):
            return self.require(whole).parent
        shards = Settings(self, index).get("weight_map", dict, {}).values()
        for shard in sorted(set(map(str, shards))):
            if "/" not in shard:  # the engine refuses any other
                self.require(shard)
        return self.require(index).parent

    def read_json(self, file: str, absent: Any) -> Any:
        """Of the same type as `absent`, which stands in for a file that is not there."""
        path = self.find(file)
        try:
            value = absent if path is None else json.loads(path.read_bytes())
        except ValueError as error:
            raise ValueError(
                f"{self.name_of(file)}: it is cut short or damaged: {error}"
            ) from error
        if not isinstance(value, type(absent)):
            raise ValueError(f"{self.name_of(file)}: it must hold a {type(absent).__name__}")
        return value

    def _fetch(self, file: str) -> Path | None:
        try:
            known = try_to_load_from_cache(self._model, file)
            if known is not None:
                return Path(known) if isinstance(known, str) else None
            print(f"Fetching {file} of {self._model}", file=sys.stderr)
            return Path(hf_hub_download(self._model, file))
        except Exception as error:  # each of the hub's HTTP clients has its own kinds
            if _means_no_such_file(error):
                return None
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise ValueError(
                f"{self._model} is no folder, and its {file} could not be fetched; "
                f"check the name and the network. {cause}"
            ) from error


class Settings:
    """A JSON file's."""

    def __init__(self, folder: ModelFolder, file: str) -> None:
        self.values: dict[str, Any] = folder.read_json(file, {})
        self._name = folder.name_of(file)

    def refusal(self, key: str, why: str = "which is not supported") -> ValueError:
        return ValueError(f"{self._name}: {key} is {self.values[key]!r}, {why}")

    def get(self, key: str, kind: type | tuple[type, ...], default: Any = None) -> Any:
        value = self.values.get(key)
        if value is not None and not isinstance(value, kind):
            raise self.refusal(key, "which is of the wrong type")
        return default if value is None else value

    def count(self, key: str) -> int | None:
        value = self.get(key, (int, float))
        if value is not None and not 1 <= value < float("inf"):
            raise self.refusal(key, "but must be a positive number")
        return None if value is None else int(value)

    def allow_only(self, usual: dict[str, Any], *others: str) -> None:
        """Any setting but `others` must be empty, or have its usual value."""
        for key, value in self.values.items():
            if key not in others and value and value != usual.get(key):
                raise self.refusal(key)
