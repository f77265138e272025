"""What a configuration is read from: its file, other files and the environment."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from summons_cli.config.faults import Fault, Key, shown
from summons_core import limits
from summons_core.secret import Secret

_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*")
# tomllib takes time and memory that grow with the square of a dotted key's length.
_ENDLESS_KEY = re.compile(
    r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+)"""
    f"{{{limits.CONFIG_KEY_PARTS}}}"
)


def read_toml(path: Path) -> dict[str, object]:
    text = _read_text(path, limits.CONFIG_BYTES, (), "the file")
    if _ENDLESS_KEY.search(text):
        raise Fault((), f"a dotted key has more than {limits.CONFIG_KEY_PARTS} parts")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Its messages give a position and at most a key, never a value.
        raise Fault((), f"not valid TOML: {error}{_lookalike(text, str(error))}") from None
    except RecursionError:
        raise Fault((), "lists or tables are nested too deeply") from None
    except ValueError:
        raise Fault((), "a number has too many digits") from None


def _lookalike(text: str, error: str) -> str:
    """Names a pasted no-break space or curly quote, which looks right in an editor."""
    position = re.search(r"line (\d+), column (\d+)\)$", error)
    if position is None:
        return ""
    line, column = (int(number) - 1 for number in position.groups())
    found = text.split("\n")[line][column : column + 1]
    return "" if found.isascii() else f"; retype the {unicodedata.name(found, 'character')} there"


def _read_text(path: Path, limit: int, key: Key, subject: str) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
        if len(content) > limit:
            raise Fault(key, f"{subject} is over the limit of {limit:,} bytes")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise Fault(key, f"{subject} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Fault(key, f"{subject} is not UTF-8 text; save it as UTF-8") from None


@dataclass(frozen=True, slots=True)
class Sources:
    folder: Path
    environ: Mapping[str, str]

    def path(self, key: Key, written: str) -> Path:
        try:
            return self.folder / Path(written).expanduser()
        except RuntimeError:
            raise Fault(key, "starts with a ~ that is nobody's home folder") from None

    def variable(self, name: str) -> str | None:
        return self.environ.get(name, "").strip() or None

    def secret(self, key: Key, written: str) -> Secret:
        if written.startswith("env:"):
            return self._from_variable(key, written.removeprefix("env:").strip())
        if written.startswith("file:"):
            return self._from_file(key, self.path(key, written.removeprefix("file:").strip()))
        if not written.strip():
            raise Fault(key, "is empty; give the secret itself, env:NAME or file:PATH")
        return Secret(written.strip())

    def _from_variable(self, key: Key, name: str) -> Secret:
        if value := self.variable(name):
            return Secret(value)
        # People paste the secret itself after "env:".
        label = name if _VARIABLE.fullmatch(name) else f"named by {shown(name)}"
        if name in self.environ:
            raise Fault(key, f"needs the environment variable {label}, which is empty")
        raise Fault(key, f"needs the environment variable {label}, which is not set")

    def _from_file(self, key: Key, path: Path) -> Secret:
        subject = f"needs the file {path}, which"
        if value := _read_text(path, limits.SECRET_BYTES, key, subject).strip():
            return Secret(value)
        raise Fault(key, f"{subject} is empty")
