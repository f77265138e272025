"""Opsgenie. `alias` and `tinyId` get reused, so only `alertId` tells alerts apart."""

from summons_core.resources import Response
from summons_hooks import verifying
from summons_hooks.document import Document
from summons_hooks.request import Request
from summons_hooks.senders.sender import Alert, Sender, statuses

_STATUSES = statuses(firing="Create", resolved="Close, Delete")


def read(body: Document, _: Request, __: Response) -> Alert:
    action, alert = body.text("action"), body.at("alert")
    priority = alert.text("priority").removeprefix("P")  # "P3", "3" or 3
    return Alert(
        status=_STATUSES.get(action, "update"),  # users name actions of their own
        event=action,
        key=alert.text("alertId"),
        title=alert.text("message"),
        summary=alert.text("note") or alert.text("description"),
        labels={
            **alert.table("details"),
            "priority": priority and f"P{priority}",
            "team": alert.text("team"),
            "entity": alert.text("entity"),
            "source": alert.text("source"),
        },
        tags=[tag.text() for tag in alert.each("tags")],
        fields={"by": alert.text("username"), "owner": alert.text("owner")},
    )


SENDER = Sender(
    title="Opsgenie",
    verify=verifying.bearer,
    read=read,
    steps=(
        "Under Settings → Integrations, add a Webhook with the URL `<URL>`.",
        "Add the custom header `Authorization` with the value `Bearer <secret>`.",
        "Tick the option that adds the alert's description, choose the actions, and turn it on.",
    ),
)
