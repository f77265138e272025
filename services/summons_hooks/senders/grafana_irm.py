"""Grafana IRM's alert groups. `alert_payload` is the first alert, so it never gives the status."""

from summons_core.resources import Response
from summons_hooks import verifying
from summons_hooks.document import Document
from summons_hooks.request import Request
from summons_hooks.senders.sender import Alert, Sender, statuses

_STATUSES = statuses(
    firing="alert group created, unresolve, escalation",
    resolved="resolve",
    update="acknowledge, unacknowledge, silence, unsilence, personal notification",
)


def read(body: Document, _: Request, __: Response) -> Alert:
    event, group = body.text("event", "type"), body.at("alert_group")
    return Alert(
        status=_STATUSES.get(event, "ignore"),
        event=event,
        key=group.text("id"),
        title=group.text("title"),
        summary=body.text("alert_payload", "annotations", "description"),
        labels={
            "integration": body.text("integration", "name"),
            **body.table("alert_payload", "commonLabels"),
            **body.table("alert_payload", "labels"),
            **group.table("labels"),
        },
        fields={"by": body.text("user", "username")},
        links={"Alert group": group.text("permalinks", "web")},
    )


SENDER = Sender(
    title="Grafana IRM",
    verify=verifying.bearer,
    read=read,
    steps=(
        "Under IRM → Integrations → Outgoing Webhooks, pick the advanced preset for alert groups.",
        "Create two webhooks with the URL `<URL>`: one triggered by Alert Group Created and one by "
        "Status Change, which leaves creation out.",
        "In each, enter `Bearer <secret>` as the Authorization Header.",
        "Turn on Forward All, or paste the template below into Data.",
    ),
    snippet="""\
{"event": {"type": "{{ event.type }}"},
 "alert_group": {"id": "{{ alert_group.id }}",
                 "title": "{{ alert_group.title or '' }}",
                 "permalinks": {"web": "{{ alert_group.permalinks.web }}"}}}""",
)
