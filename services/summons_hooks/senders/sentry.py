"""Sentry. Issues, rule alerts and errors share the issue's id, so all reach one thread."""

from functools import partial

from summons_core.resources import Response
from summons_hooks import verifying
from summons_hooks.document import Document
from summons_hooks.request import Request
from summons_hooks.senders.sender import Alert, Sender, statuses

_STATUSES = statuses(
    firing="issue.created, issue.unresolved, event_alert.triggered, error.created, "
    "metric_alert.critical, metric_alert.warning, metric_alert.open",
    resolved="issue.resolved, metric_alert.resolved",
    update="issue.assigned, issue.ignored, issue.archived",
)


def read(body: Document, request: Request, _: Response) -> Alert:
    resource, data = request.header("sentry-hook-resource"), body.at("data")
    event = resource and f"{resource}.{body.text('action')}"
    if event not in _STATUSES:
        return Alert(status="ignore", event=event)
    if resource == "metric_alert":
        return _metric(event, data)
    subject = data.at("event" if resource == "event_alert" else resource)
    status = _STATUSES[event]
    is_occurrence = status == "firing" and event != "issue.unresolved"
    return Alert(
        status=status,
        event=event,
        key=subject.text("id" if resource == "issue" else "issue_id"),
        title=subject.text("title"),
        summary=subject.text("culprit"),
        labels={
            "level": subject.text("level"),
            "project": subject.text("project", "slug") or subject.text("project"),
            "priority": subject.text("priority"),
            **{tag.text(0): tag.text(1) for tag in subject.each("tags")},
        },
        fields={
            "rule": data.text("triggered_rule"),
            "assigned to": subject.text("assignedTo", "name"),
        },
        links={"Issue": subject.text("web_url") or subject.text("permalink")},
        # Each occurrence has tags and counts of its own, and is still the same fault. An archived
        # issue that comes back was never resolved, and must not pass for one more occurrence.
        news=(status, subject.text("level")) if is_occurrence else (),
    )


def _metric(event: str, data: Document) -> Alert:
    alert = data.at("metric_alert")
    return Alert(
        status=_STATUSES[event],
        event=event,
        key=alert.text("id") and f"metric/{alert.text('id')}",
        title=alert.text("alert_rule", "name"),
        summary=data.text("description_text"),
        labels={
            "level": event.partition(".")[2],
            "project": alert.text("projects", 0),
            "environment": alert.text("alert_rule", "environment"),
        },
        links={"Alert": data.text("web_url")},
        news=(event,),
    )


SENDER = Sender(
    title="Sentry",
    verify=partial(verifying.signed_body, header="Sentry-Hook-Signature"),
    read=read,
    steps=(
        "Under Settings → Custom Integrations, add an Internal Integration with the URL `<URL>`.",
        "Turn on Alert Rule Action, grant Read on Issue & Event, and tick the `issue` webhook.",
        "Set the response's `secret` to the integration's Client Secret.",
        "Add the integration as an action in your alert rules.",
    ),
)
