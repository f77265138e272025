"""The services. Each is a package `summons_NAME` with `service.create(runtime)`."""

PLATFORMS = ("discord", "slack", "telegram", "zulip")

SERVICES = (
    "router",
    "run",
    "hooks",
    "onboarding",
    "webchat",
    "console",
    *PLATFORMS,
)


def module_of(service: str) -> str:
    return f"summons_{service}.service"
