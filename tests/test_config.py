import copy
import json
import random
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import get_args

import genai_prices
import msgspec
import pytest

from summons_cli.config import default_config, load, warnings
from summons_core import limits, resources
from summons_core.errors import FixSetup
from summons_core.resources import NO_MODEL, Agent, ChatLink, Model, TelegramRoom
from summons_core.secret import Secret

ROOT = Path(__file__).parent.parent
HIDDEN = "hidden0123456789hidden0123456789"
ENVIRON = {
    "ANTHROPIC_API_KEY": f"sk-{HIDDEN}",
    "TELEGRAM_BOT_TOKEN": f"123:{HIDDEN}",
    "BLANK": " ",
}
FULL = f"""
public_url = "https://summons.example.com/"
[models.default]
provider = "anthropic"
name = "large"
fallback = "local"
[models.local]
provider = "openai-compatible"
name = "small"
base_url = "http://127.0.0.1:1/v1"
price_per_million = [3, 0.5]
[agents.main]
persona = '''Two
lines, é'''
budget_per_day = 20
[agents."main/ada"]
[agents.ada]
[repos.shop]
url = "https://git.example.com/shop"
token = "{HIDDEN}"
approvers = "role:maintainers"
[repos.site]
url = "."
public = true
[workspaces.web]
repos = ["shop", "site"]
[rooms.team]
platform = "telegram"
token = "env:TELEGRAM_BOT_TOKEN"
allow = "everyone"
agents = ["main", "ada"]
channels = [-100, "-200"]
targets = {{ -100 = "web" }}
quiet_minutes = [0.5, 30]
[rooms.slack]
platform = "slack"
token = "xoxb-{HIDDEN}"
app_token = "xapp-{HIDDEN}"
allow = ["group:S1", "user:U1"]
[rooms.discord]
platform = "discord"
token = "discord.{HIDDEN}"
guild = 1234567890123456789
allow = "group:5"
channels = 7
[rooms.zulip]
platform = "zulip"
token = "zulip{HIDDEN}"
site = "https://zulip.example.com"
email = "bot@zulip.example.com"
allow = "user:8"
[[routes]]
match = "platform=telegram"
agent = "ada"
[[grants]]
principal = "telegram:user/1"
action = "repo:shop"
scope = "main/**"
[chat_links.lobby]
token = "lobby-{HIDDEN}"
target = "site"
"""


def toml(value):
    match value:
        case dict():
            return "{" + ", ".join(f"{toml(k)} = {toml(v)}" for k, v in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(toml, value)) + "]"
        case float():
            return repr(value)
    return json.dumps(value)


def document(tables):
    return "\n".join(f"{toml(key)} = {toml(value)}" for key, value in tables.items())


def changed(key, value):
    """The full configuration with one dotted key set, or removed if the value is None."""
    tables = table = tomllib.loads(FULL)
    *parents, last = key.split(".")
    for part in parents:
        table = table[int(part)] if isinstance(table, list) else table[part]
    if value is None:
        del table[last]
    else:
        table[last] = value
    return document(tables)


@pytest.fixture
def read(tmp_path):
    def read(content, environ=ENVIRON):
        path = tmp_path / "summons.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, environ)

    return read


def one_safe_line(error):
    line = str(error)
    assert "summons.toml: " in line
    assert line.isprintable()
    assert HIDDEN not in line
    return line.partition("summons.toml: ")[2]


@pytest.fixture
def refusal(read):
    def refusal(content, environ=ENVIRON):
        with pytest.raises(FixSetup) as caught:
            read(content, environ)
        return one_safe_line(caught.value)

    return refusal


def test_a_full_file_loads(read, tmp_path):
    config = read(FULL)
    assert config.public_url == "https://summons.example.com"
    assert config.models["default"].api_key == Secret(f"sk-{HIDDEN}")
    assert config.models["local"].api_key is None
    assert config.repos["site"].url == str(tmp_path.resolve())
    assert config.rooms["team"] == TelegramRoom(
        token=Secret(f"123:{HIDDEN}"),
        allow=("everyone",),
        agents=("main", "ada"),
        channels=("-100", "-200"),
        targets={"-100": "web"},
        quiet_minutes=(0.5, 30),
    )
    assert config.rooms["discord"].guild == "1234567890123456789"
    assert config.rooms["discord"].channels == ("7",)
    assert warnings(config) == []


def test_a_file_saved_on_windows_reads_the_same(read):
    assert read(FULL.replace("\n", "\r\n").encode("utf-8-sig")) == read(FULL)


def test_the_example_loads_without_warnings_or_slow_imports():
    script = (
        "import os, pathlib, sys; from summons_cli.config import load, warnings;"
        "config = load(pathlib.Path('summons.example.toml'), os.environ);"
        "print(warnings(config), 'pydantic_ai' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=ENVIRON)
    assert output == b"[] False\n"


def test_the_manual_lists_every_key():
    manual = (ROOT / "docs/configuration.md").read_text()
    kinds = [kind for kind in vars(resources).values() if isinstance(kind, msgspec.StructMeta)]
    keys = {key for kind in kinds for key in kind.__struct_encode_fields__}
    spellings = ("`{}`", "`[{}.", "`[[{}]]`")
    assert [key for key in keys if not any(s.format(key) in manual for s in spellings)] == []


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("room", {}, 'is not a known key; did you mean "rooms"?'),
        ("rooms.team.alow", "everyone", 'is not a known key; did you mean "allow"?'),
        ("rooms.team.zzz", 1, "choose from platform, token"),
        ("rooms.team.platform", "Telegram", 'did you mean "telegram"?'),
        ("rooms.team.platform", None, "is required; choose from telegram"),
        ("rooms.other", {"platfrom": "slack"}, 'did you mean "platform"?'),
        ("rooms.platform", "slack", "must be a table"),
        ("rooms.team.allow", None, "is required"),
        ("rooms.team.allow", [], "must not be empty"),
        ("rooms.team.allow", "everybody", 'did you mean "everyone"?'),
        ("rooms.team.allow", "user:@member", "user:NUMBER"),
        ("rooms.team.token", HIDDEN, "Telegram bot token"),
        ("rooms.team.token", [HIDDEN], "must be text"),
        ("rooms.team.token", "", "is empty"),
        ("rooms.team.token", "env:UNSET", "variable UNSET, which is not set"),
        ("rooms.team.token", "env:BLANK", "variable BLANK, which is empty"),
        ("rooms.team.token", f"env:{HIDDEN}", "which is not set"),
        ("rooms.team.token", "file:absent", "absent, which cannot be read"),
        ("rooms.team.token", "file:~no-such-user/token", "home folder"),
        ("rooms.team.channels", [100], "did you mean -100?"),
        ("rooms.team.channels", ["@group"], "a chat's number"),
        ("rooms.team.agents", ["adda"], 'did you mean "ada"?'),
        ("rooms.team.agents", ["ada", "main/ada"], "two agents with the handle ada"),
        ("rooms.team.target", "shpo", 'did you mean "shop"?'),
        ("rooms.team.target", HIDDEN, "is a long value"),
        ("rooms.team.targets.-100", "wbe", "not a known repository or workspace"),
        ("rooms.team.owner", "admin", "account:NAME"),
        ("rooms.team.runs_per_hour", 0, ">= 1"),
        ("rooms.team.runs_per_hour", True, "whole number"),
        ("rooms.team.runs_per_hour", 2**70, "too large"),
        ("rooms.team.pace", "false", "true or false"),
        ("rooms.team.quiet_minutes", 5, "list of 2"),
        ("rooms.team.quiet_minutes", [0, 5], "> 0"),
        ("rooms.team.api_url", "api.example.com", "https://"),
        ("rooms.team.api_url", "http://example.com:port", "valid host and port"),
        ("rooms.slack.app_token", f"xoxb-{HIDDEN}", "starting xapp-"),
        ("rooms.slack.channels", "#general", "not its name"),
        ("rooms.discord.allow", "group:engineers", "group:NUMBER on Discord"),
        ("rooms.zulip.allow", "user:member@example.com", "an id, not a name"),
        ("rooms.discord.gateway_url", "https://example.com", "wss://"),
        ("agents.Ada", {}, 'did you mean "ada"?'),
        ("agents.main.model", "locl", 'did you mean "local"?'),
        ("agents.main.persona", "\0", "NUL"),
        ("agents.main.budget_per_day", float("nan"), "finite"),
        ("agents.main.budget_per_day", float("inf"), "finite"),
        ("models.local.provider", "antropic", 'did you mean "anthropic"?'),
        ("models.local.provider", "openai_compatible", 'did you mean "openai-compatible"?'),
        ("models.local.base_url", None, "is required"),
        ("models.local.base_url", f"https://me:{HIDDEN}@example.com", "password"),
        ("models.local.api_key", f"{HIDDEN}\nmore", "one word"),
        ("models.local.fallback", "default", "cycle"),
        ("models.local.fallback", "other", "not a known model"),
        ("repos.shop.url", f"https://{HIDDEN}@example.com/shop", "put them in token"),
        ("repos.shop.url", f"ssh://git:{HIDDEN}@example.com/shop", "put them in token"),
        ("repos.shop.url", "absent", "nor a folder that exists"),
        ("repos.shop.url", "ext::command", "nor a folder that exists"),
        ("repos.shop.forge", "githb", 'did you mean "github"?'),
        ("workspaces.shop", {"repos": "site"}, "same name as repos.shop"),
        ("workspaces.web.repos", ["sit"], 'did you mean "site"?'),
        ("routes", {"agent": "ada"}, "[[routes]]"),
        ("routes.0.match", "chat=x", "chat_jid"),
        ("routes.0.agent", "adda", 'did you mean "ada"?'),
        ("grants.0.principal", "telegram:1", 'did you mean "telegram:user/1"?'),
        ("grants.0.principal", "agent:mian", 'did you mean "main"?'),
        ("grants.0.action", "interacts", 'did you mean "interact"?'),
        ("grants.0.action", "repo:shpo", 'did you mean "shop"?'),
        ("grants.0.scope", "main/*/ada", "FOLDER/**"),
        ("chat_links.lobby.token", "short", "at least 8"),
        ("chat_links.lobby.token", f"a/{HIDDEN}", "letters, digits"),
        ("chat_links.other", {"token": f"lobby-{HIDDEN}"}, "also that of chat_links.lobby"),
        ("chat_links.lobby.target", "web", "private = true"),
    ],
)
def test_a_fault_names_its_key(refusal, key, value, words):
    line = refusal(changed(key, value))
    assert line.startswith(key.replace(".0", "[0]"))
    assert words in line


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f"token = {HIDDEN}", "line 1"),
        (f'\ntoken = "{HIDDEN}\n', "line 2"),
        ('public_url =\u00a0"x"', "retype the NO-BREAK SPACE"),
        ("\r\npublic_url = \u201cx\u201d", "retype the LEFT DOUBLE QUOTATION MARK"),
        (FULL.encode("utf-16"), "save it as UTF-8"),
        (FULL.encode("cp1252"), "save it as UTF-8"),
        ("#" * (limits.CONFIG_BYTES + 1), "over the limit"),
        ("a = " + "[" * 100_000, "nested too deeply"),
        ("a" + ".a" * 1_000_000 + " = 1", "dotted key"),
        ("a = " + "9" * 10_000, "too many digits"),
        ('[agents."../up"]', 'agents."../up" is not a valid name'),
        ('[agents."eng/*"]', "not a valid name"),
        (f"[agents.{'a' * 200}]", "more than 128 characters"),
        ('[chat_links."a.b\\n"]', 'chat_links."a.b\\n" is not a valid name'),
        ("[models.default]\nprovider = 'openai'\nname = 'x'", "set OPENAI_API_KEY"),
        (FULL.replace("xoxb", "@@").replace("xapp", "xoxb").replace("@@", "xapp"), "swapped"),
        (FULL.replace(f"zulip{HIDDEN}", f"xoxb-{HIDDEN}"), "also that of rooms.slack"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_bad_file_gets_one_line(refusal, content, words):
    assert words in refusal(content)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    with pytest.raises(FixSetup, match=r"absent\.toml: the file cannot be read: No such file"):
        load(tmp_path / "absent.toml", {})
    with pytest.raises(FixSetup, match="Is a directory"):
        load(tmp_path, {})


def test_a_provider_without_its_package_names_the_extra(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "groq", None)
    assert "pydantic-ai-slim[groq]" in refusal(changed("models.local.provider", "groq"))


@pytest.mark.parametrize("written", ["file:token.txt", "file:~/token.txt"])
def test_a_secret_is_read_from_a_file(read, tmp_path, monkeypatch, written):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "token.txt").write_bytes("5:abc\r\n".encode("utf-8-sig"))
    assert read(changed("rooms.team.token", written)).rooms["team"].token == Secret("5:abc")


@pytest.mark.parametrize("url", ["git@example.com:acme/shop.git", "ssh://git@example.com/shop"])
def test_an_ssh_user_is_not_a_credential(read, url):
    assert read(changed("repos.shop.url", url)).repos["shop"].url == url


def test_an_empty_file_has_one_agent_and_the_environments_model(read):
    assert read("").models == default_config(ENVIRON).models != {}
    config = read("", {})
    assert (config.agents, config.models) == ({"main": Agent()}, {})
    assert warnings(config)[0] == NO_MODEL


def test_without_a_file_there_is_one_agent_and_one_link():
    config = default_config({"ANTHROPIC_API_KEY": ""})
    assert (config.agents, config.chat_links) == ({"main": Agent()}, {"main": ChatLink()})
    assert warnings(config) == [NO_MODEL]


def test_a_base_url_alone_makes_a_compatible_model():
    url = "http://127.0.0.1:1/v1"
    config = default_config({"OPENAI_BASE_URL": url, "SUMMONS_MODEL": "small"})
    assert config.models["default"] == Model(
        provider="openai-compatible", name="small", base_url=url
    )
    with pytest.raises(FixSetup, match=r"^OPENAI_BASE_URL must be a URL"):
        default_config({"OPENAI_BASE_URL": "localhost:1"})


@pytest.mark.parametrize("provider", ["anthropic", "openai", "openrouter", "deepseek"])
def test_each_default_model_is_known_and_priced(provider):
    from pydantic_ai.models import KnownModelName

    model = default_config({f"{provider.upper()}_API_KEY": "key"}).models["default"]
    assert (model.provider, model.api_key) == (provider, Secret("key"))
    usage = genai_prices.Usage(input_tokens=1000)
    assert genai_prices.calc_price(usage, model.name, provider_id=provider).total_price > 0
    if provider != "openrouter":  # pydantic-ai lists no names for it
        assert f"{provider}:{model.name}" in get_args(KnownModelName.__value__)


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("rooms.team", {"platform": "telegram", "token": "1:a", "allow": "everyone"}, "/chatid"),
        ("rooms.team.channels", [-200], "rooms.team.targets.-100"),
        ("grants.0.scope", "mian/**", "no folder mian"),
    ],
)
def test_an_unintended_set_up_gets_a_warning(read, key, value, words):
    [warning] = warnings(read(changed(key, value)))
    assert words in warning


def test_targets_alone_serve_a_telegram_group(read):
    assert warnings(read(changed("rooms.team.channels", None))) == []


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def mutated(chance):
    tables = tomllib.loads(FULL)
    odd = ["", "\n", "\0", "\u2028", "*", "..", "env:", "file:", "http://[", "x" * 5000, HIDDEN]
    odd += [0, -1, 2**64, 1.5, float("nan"), True, [], [[]], {}, [{}]]
    for _ in range(chance.randint(1, 2)):
        places = list(slots(tables))
        (parent, key), (other, other_key) = chance.sample(places, 2)
        if chance.random() < 0.2:
            del parent[key]
        else:
            parent[key] = copy.deepcopy(chance.choice([chance.choice(odd), other[other_key]]))
    content = bytearray(document(tables).encode())
    if chance.random() < 0.2:
        content[chance.randrange(len(content))] = chance.randrange(256)
    return bytes(content)


def test_a_mutated_file_loads_or_gets_one_line(read):
    chance = random.Random(2)
    loaded = refused = 0
    for _ in range(500):
        try:
            warnings(read(mutated(chance)))
            loaded += 1
        except FixSetup as error:
            one_safe_line(error)
            refused += 1
    assert loaded > 20
    assert refused > 20
