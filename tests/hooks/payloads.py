"""Invented requests in each sender's shape. Each function gives a source, a body and headers."""

from typing import NamedTuple

LINK = "https://alerts.example.com/7"


class Sent(NamedTuple):
    source: str
    body: object
    headers: dict | None = None


def member(status="firing", *, started="2026-05-01T08:00:00Z", note="91% used", **labels):
    return {
        "status": status,
        "labels": {"alertname": "DiskFull", "host": "db-1", **labels},
        "annotations": {"description": note},
        "startsAt": started,
        "endsAt": "0001-01-01T00:00:00Z",
        "generatorURL": LINK,
        "values": None,
    }


def alertmanager(status="firing", *members, source="alertmanager", **more):
    body = {
        "status": status,
        "groupKey": '{}:{alertname="DiskFull"}',
        "alerts": list(members) or [member(status)],
        "groupLabels": {"alertname": "DiskFull"},
        "commonLabels": {"alertname": "DiskFull"},
        "commonAnnotations": {},
        "truncatedAlerts": 0,
    }
    return Sent(source, body | more)


def grafana(status="firing", **more):
    return alertmanager(status, source="grafana", title="[FIRING:3] a template", **more)


def grafana_irm(event="alert group created", title="DiskFull"):
    group = {"id": "IG7", "title": title, "permalinks": {"web": LINK}}
    body = {"event": {"type": event}, "user": None, "alert_group": group}
    return Sent("grafana-irm", body | {"alert_payload": {"status": "firing"}})


def pagerduty(event="incident.triggered", data=None, id="E1"):
    incident = {"id": "Q7", "type": "incident", "title": "DiskFull", "status": "resolved"}
    data = data or incident | {"html_url": LINK, "urgency": "high", "priority": None}
    body = {"event": {"id": id, "event_type": event, "data": data}}
    return Sent("pagerduty", body, {"X-Webhook-Id": f"webhook-{id}"})


def opsgenie(action="Create", **more):
    alert = {"alertId": "a7", "message": "DiskFull", "tags": ["db", "prod"], "priority": "P2"}
    return Sent("opsgenie", {"action": action, "alert": alert | more})


def sentry(resource="issue", action="created", **more):
    about = {"title": "DiskFull", "level": "error", "web_url": LINK, **more}
    data = {
        "issue": {"issue": {"id": "7", **about}},
        "event_alert": {"event": {"issue_id": 7, **about}, "triggered_rule": "Any error"},
        "error": {"error": {"issue_id": "7", **about}},
        "metric_alert": {"metric_alert": {"id": "7", "alert_rule": {"name": "DiskFull"}}},
    }
    body = {"action": action, "data": data.get(resource, {})}
    return Sent("sentry", body, {"Sentry-Hook-Resource": resource})


def incident_io(event="public_incident.incident_created_v2", content=None):
    name = "name" if "_incident." in event else "title"
    content = content or {"id": "01J7", name: "DiskFull", "permalink": LINK}
    return Sent("incident-io", {"event_type": event, event: content})


def incident_change(before, after):
    change = {
        "incident": {"id": "01J7", "name": "DiskFull"},
        "previous_status": {"name": "Closed", "category": before},
        "new_status": {"name": "Closed", "category": after},
    }
    return incident_io("public_incident.incident_status_updated_v2", change)


def escalation_change(status):
    change = {"escalation": {"id": "01J7", "title": "DiskFull"}, "new_status": status}
    return incident_io("public_escalation.escalation_status_updated_v1", change)


def datadog(transition="Triggered", **more):
    body = {
        "id": "9001",
        "transition": transition,
        "title": f"[P3] [{transition}] DiskFull",
        "cycle_key": "cycle7",
        "monitor_id": "55",
        "scope": "host:db-1,env:prod",
        "link": LINK,
        "text": "91% used",
    }
    return Sent("datadog", body | more)


def github(event, action, *, repository=1, **content):
    about = {"id": repository, "full_name": "example/shop", "default_branch": "main"}
    headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": f"{event}-{action}"}
    return Sent("github", {"action": action, "repository": about, **content}, headers)


def workflow_run(conclusion="failure", *, action="completed", branch="main", head=1, id=100):
    run = {"id": id, "workflow_id": 7, "conclusion": conclusion, "head_branch": branch}
    run |= {"head_repository": {"id": head}, "html_url": LINK}
    return github("workflow_run", action, workflow_run=run, workflow={"name": "DiskFull"})


def github_issue(event="issues", action="opened", **more):
    issue = {"number": 7, "title": "DiskFull", "labels": [{"name": "bug"}], "html_url": LINK}
    name = "pull_request" if event == "pull_request" else "issue"
    return github(event, action, **{name: issue}, **more)


def github_alert(event, action="created"):
    about = {
        "dependabot_alert": {"security_advisory": {"summary": "DiskFull", "severity": "high"}},
        "code_scanning_alert": {"rule": {"description": "DiskFull"}},
        "secret_scanning_alert": {"secret_type": "DiskFull", "secret": "the-leaked-value"},
    }
    return github(event, action, alert={"number": 7, **about[event]})


def stripe(event="charge.dispute.created", **more):
    data = {"object": {"id": "obj_DiskFull", "amount": 1200, "currency": "eur", **more}}
    return Sent("stripe", {"id": f"evt_{event}", "object": "event", "type": event, "data": data})


def custom(status="firing", **more):
    return Sent("custom", {"status": status, "key": "7", "title": "DiskFull", "url": LINK, **more})


FIRINGS = [
    *(alertmanager(), grafana(), grafana_irm(), pagerduty(), opsgenie(), sentry()),
    *(incident_io(), datadog(), workflow_run(), stripe(), custom()),
]
