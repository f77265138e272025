"""The things an operator configures. One type serves the TOML file and the database."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct, structs

from summons_core.ids import digest
from summons_core.responses import FieldMap, Mode, Verification
from summons_core.secret import Secret

ADMIN = "account:admin"
NO_MODEL = (
    "No model is configured. Set `ANTHROPIC_API_KEY` or `OPENAI_API_KEY`, "
    "or add `[models.default]` to `summons.toml`, and start Summons again."
)

Dollars = Annotated[float, Meta(ge=0)]
Minutes = Annotated[float, Meta(gt=0, le=7 * 24 * 60)]


class Resource(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    # Its `token` is part of a URL of ours, and is generated when left out.
    has_url_token: ClassVar[bool] = False


class Model(Resource, frozen=True, kw_only=True):
    provider: str
    name: str
    base_url: str | None = None
    api_key: Secret | None = None
    fallback: str | None = None
    price_per_million: tuple[Dollars, Dollars] | None = None
    compact_at_tokens: Annotated[int, Meta(ge=1000)] = 100_000


class Agent(Resource, frozen=True, kw_only=True):
    persona: str = ""
    model: str = "default"
    budget_per_day: Dollars | None = None


class Repo(Resource, frozen=True, kw_only=True):
    url: str
    forge: Literal["github", "gitlab", "gitea"] | None = None
    token: Secret | None = None
    patches: Literal["require-approval", "auto"] = "require-approval"
    approvers: tuple[str, ...] = ()
    public: bool = False


class Workspace(Resource, frozen=True, kw_only=True):
    repos: Annotated[tuple[str, ...], Meta(min_length=1)]


class Room(Resource, frozen=True, kw_only=True, tag_field="platform"):
    # Where anyone can add the bot to a group, only listed chats are served.
    anyone_can_add_bot: ClassVar[bool] = False
    opens_threads: ClassVar[bool] = True

    token: Secret
    allow: Annotated[tuple[str, ...], Meta(min_length=1)]
    channel_allow: dict[str, Annotated[tuple[str, ...], Meta(min_length=1)]] = {}
    follow_ups: bool = False
    agents: Annotated[tuple[str, ...], Meta(min_length=1)] = ("main",)
    channels: tuple[str, ...] | None = None
    target: str | None = None
    targets: dict[str, str] = {}
    owner: str = ADMIN
    runs_per_hour: Annotated[int, Meta(ge=1)] = 30
    quiet_minutes: tuple[Minutes, Minutes] = (5, 30)
    budget_per_day: Dollars | None = None
    pace: bool = True

    @property
    def platform(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def credential(self) -> str:
        """What only one receiver may use at a time."""
        return self.token.reveal()


class TelegramRoom(Room, frozen=True, kw_only=True, tag="telegram"):
    anyone_can_add_bot = True
    opens_threads = False

    api_url: str = "https://api.telegram.org"


class SlackRoom(Room, frozen=True, kw_only=True, tag="slack"):
    app_token: Secret
    api_url: str = "https://slack.com/api/"


class DiscordRoom(Room, frozen=True, kw_only=True, tag="discord"):
    guild: str
    api_url: str = "https://discord.com/api/v10"
    gateway_url: str = "wss://gateway.discord.gg/"

    @property
    def credential(self) -> str:
        return f"{self.token.reveal()}/{self.guild}"


class ZulipRoom(Room, frozen=True, kw_only=True, tag="zulip"):
    site: str
    email: str


AnyRoom = TelegramRoom | SlackRoom | DiscordRoom | ZulipRoom


class Route(Resource, frozen=True, kw_only=True):
    match: str = ""
    agent: str | None = None
    topic: str = ""
    answer: Literal["mention", "all", "none"] = "mention"


class Role(Resource, frozen=True, kw_only=True):
    members: tuple[str, ...] = ()


class Grant(Resource, frozen=True, kw_only=True):
    principal: str
    action: str
    scope: str = "**"
    effect: Literal["allow", "deny"] = "allow"

    def __str__(self) -> str:
        return f"{self.effect} {self.principal} {self.action} on {self.scope}"

    @property
    def id(self) -> str:
        return digest(str(self))[:16]


class Hold(Resource, frozen=True, kw_only=True):
    tool: str
    scope: str = "**"


class ChatLink(Resource, frozen=True, kw_only=True):
    has_url_token = True

    agent: str = "main"
    token: Secret | None = None
    private: bool = False
    target: str | None = None
    owner: str = ADMIN
    runs_per_hour: Annotated[int, Meta(ge=1)] = 120
    quiet_minutes: tuple[Minutes, Minutes] = (5, 30)


class Hook(ChatLink, frozen=True, kw_only=True):
    budget_per_day: Dollars | None = None


class Response(Resource, frozen=True, kw_only=True):
    """It has either a `source` or a `schedule`."""

    has_url_token = True

    source: str | None = None
    secret: Secret | None = None
    token: Secret | None = None
    verify: Verification = Verification()
    fields: FieldMap = FieldMap()
    per_monitor: bool = False  # Datadog: all groups of a monitor are one alert
    match: str = ""
    schedule: str | None = None
    timezone: str = "UTC"

    conversation: Mode = "per-alert"
    room: str | None = None
    channel: str | None = None
    post_alert: bool = True
    one_thread: bool = False
    quiet_minutes: tuple[Minutes, Minutes] = (30, 60)
    max_open: Annotated[int, Meta(ge=1)] = 10

    agent: str = "main"
    target: str | None = None
    branch: str | None = None
    instructions: str = ""
    owner: str = ADMIN
    runs_per_hour: Annotated[int, Meta(ge=1)] = 60
    budget_per_day: Dollars | None = None


class Config(Resource, frozen=True, kw_only=True):
    public_url: str = ""
    models: dict[str, Model] = {}
    agents: dict[str, Agent] = {}
    repos: dict[str, Repo] = {}
    workspaces: dict[str, Workspace] = {}
    rooms: dict[str, AnyRoom] = {}
    routes: tuple[Route, ...] = ()
    roles: dict[str, Role] = {}
    grants: tuple[Grant, ...] = ()
    holds: tuple[Hold, ...] = ()
    chat_links: dict[str, ChatLink] = {}
    hooks: dict[str, Hook] = {}
    responses: dict[str, Response] = {}

    def repos_of(self, target: str | None) -> tuple[str, ...]:
        if target is None:
            return ()
        return self.workspaces[target].repos if target in self.workspaces else (target,)

    def at(self, key: str) -> object:
        """The resource at a key such as rooms.team, or None."""
        kind, _, name = key.partition(".")
        return getattr(self, kind, {}).get(name)

    def budget_of(self, key: str) -> float | None:
        return getattr(self.at(key), "budget_per_day", None)


def secrets_in(value: object) -> Iterator[Secret]:
    match value:
        case Secret():
            yield value
        case Struct():
            yield from secrets_in(structs.astuple(value))
        case dict():
            yield from secrets_in(tuple(value.values()))
        case tuple():
            for item in value:
                yield from secrets_in(item)
