"""incident.io: incidents, alerts and escalations."""

from summons_core.resources import Response
from summons_core.responses import Status
from summons_hooks import verifying
from summons_hooks.document import Document
from summons_hooks.request import Request
from summons_hooks.senders.sender import Alert, Sender, statuses

_STATUSES = statuses(
    firing="incident.incident_created_v2, alert.alert_created_v1, escalation.escalation_created_v1",
    resolved="alert.alert_resolved_v1",
    update="incident.incident_updated_v2",
)
_OVER = ("learning", "closed", "declined", "merged", "canceled")


def read(body: Document, request: Request, _: Response) -> Alert:
    event = body.text("event_type")
    subject = content = body.at(event)
    kind = event.removeprefix("public_").removeprefix("private_")
    status = _STATUSES.get(kind, "ignore")
    state = ""
    if kind == "incident.incident_status_updated_v2":
        subject, status = content.at("incident"), _incident_change(content)
        state = content.text("new_status", "name")
    elif kind == "escalation.escalation_status_updated_v1":
        subject, state = content.at("escalation"), content.text("new_status")
        status = "resolved" if state in ("resolved", "cancelled", "expired") else "update"
    return Alert(
        status=status,
        event=event,
        key=subject.text("id") or content.text("id"),  # a private event holds only an id
        title=subject.text("name") or subject.text("title"),
        delivery_id=verifying.standard_header(request, "id"),
        summary=subject.text("summary") or subject.text("description"),
        labels={
            "severity": subject.text("severity", "name"),
            "priority": subject.text("priority", "name"),
            "type": subject.text("incident_type", "name"),
            "mode": subject.text("mode"),
        },
        fields={
            "reference": subject.text("reference"),
            "state": state or subject.text("incident_status", "name"),
        },
        links={"Incident": subject.text("permalink"), "Source": subject.text("source_url")},
    )


def _incident_change(change: Document) -> Status:
    """By category, since a status's name can be edited."""
    category = change.text("new_status", "category")
    if category in _OVER:
        return "resolved"
    was_over = change.text("previous_status", "category") in _OVER
    return "firing" if was_over and category in ("triage", "live") else "update"


SENDER = Sender(
    title="incident.io",
    verify=verifying.standard_webhooks,
    read=read,
    steps=(
        "Under Settings → Webhooks, add an endpoint with the URL `<URL>`.",
        "Choose the incident, alert and escalation events that you want.",
        "Set the response's `secret` to the signing secret, which starts with `whsec_`.",
    ),
)
