"""The services. Each is a package `summons_NAME` with `service.create(runtime)`."""

PLATFORMS = ("telegram",)

SERVICES = (
    "router",
    "run",
    "webchat",
    "console",
    *PLATFORMS,
)


def module_of(service: str) -> str:
    return f"summons_{service}.service"
