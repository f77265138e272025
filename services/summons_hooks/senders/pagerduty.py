"""PagerDuty's v3 webhooks."""

from datetime import datetime

from summons_core.resources import Response
from summons_hooks import verifying
from summons_hooks.document import Document
from summons_hooks.request import Request
from summons_hooks.senders.sender import Alert, Sender, statuses

_HEADER = "X-PagerDuty-Signature"
_STATUSES = statuses(firing="incident.triggered, incident.reopened", resolved="incident.resolved")


def verify(request: Request, response: Response, _: datetime) -> None:
    mac = verifying.signature(verifying.secret_of(response), request)
    verifying.require_among(f"v1={mac.hex()}", request.header(_HEADER).split(","), _HEADER)


def read(body: Document, request: Request, _: Response) -> Alert:
    event, data = body.text("event", "event_type"), body.at("event", "data")
    status = _STATUSES.get(event, "update" if event.startswith("incident.") else "ignore")
    incident = _incident(data)
    return Alert(
        status=status,
        event=event,
        key=incident.text("id"),
        title=incident.text("title") or incident.text("summary"),
        delivery_id=request.header("x-webhook-id") or body.text("event", "id"),
        summary=data.text("content") or data.text("message"),
        labels={
            "service": incident.text("service", "summary"),
            "urgency": incident.text("urgency"),
            "priority": incident.text("priority", "summary"),
        },
        fields={
            "assigned to": ", ".join(user.text("summary") for user in incident.each("assignees")),
            "by": body.text("event", "agent", "summary"),
        },
        links={"Incident": incident.text("html_url")},
        # PagerDuty sends no reminders, so each update tells of something that happened.
        news=(event, body.text("event", "id")) if status == "update" else (),
    )


def _incident(data: Document) -> Document:
    """Where the event is about a note, a task or a role, `data.id` is not the incident's."""
    if data.text("type") == "incident":
        return data
    assignments = data.each("incident_role_assignments")
    return (assignments[0] if assignments else data).at("incident")


SENDER = Sender(
    title="PagerDuty",
    verify=verify,
    read=read,
    steps=(
        "Under Integrations → Generic Webhooks (v3), add a webhook with the URL `<URL>`.",
        "Choose its scope and the incident events.",
        "Set the response's `secret` to the one that PagerDuty shows on creation.",
    ),
)
