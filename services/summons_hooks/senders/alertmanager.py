"""Prometheus Alertmanager. A request describes a group, and the group is the alert."""

from summons_core.resources import Response
from summons_hooks import verifying
from summons_hooks.document import Document
from summons_hooks.request import Request
from summons_hooks.senders.sender import Alert, Sender, statuses

_STATUSES = statuses(firing="firing", resolved="resolved")
_MEMBERS_NAMED = 5
# Grafana's names for a rule whose query failed, whichever rule that is.
_QUERY_FAILURES = ("DatasourceNoData", "DatasourceError")


def read(body: Document, _: Request, __: Response) -> Alert:
    event = body.text("status")
    status = _STATUSES.get(event, "ignore")
    left_out = body.text("truncatedAlerts").lstrip("0")
    if status == "resolved" and left_out:
        status = "update"  # worked out after truncation, so those left out may still fire
    listed = body.each("alerts")
    firing = [member for member in listed if member.text("status") == "firing"]
    members = firing or listed
    first = members[0] if members else Document(None)
    labels = body.table("groupLabels") | body.table("commonLabels")
    member_labels = [member.table("labels") for member in members]
    notes = first.table("annotations") | body.table("commonAnnotations")
    return Alert(
        status=status,
        event=event,
        key=body.text("groupKey"),
        title=_title(first.table("labels") | labels, body.text("commonAnnotations", "summary")),
        summary=notes.get("description") or notes.get("message") or notes.get("summary", ""),
        labels=labels,
        members=member_labels,
        fields={
            "firing": f"{len(firing)} of {len(listed)}" if len(listed) > 1 else "",
            "not listed": left_out,
            "among them": _differences(member_labels, labels),
            "since": first.text("startsAt"),
            "values": ", ".join(f"{name}={value}" for name, value in first.table("values").items()),
        },
        links={
            "Source": first.text("generatorURL"),
            "Runbook": notes.get("runbook_url", ""),
            "Dashboard": first.text("panelURL") or first.text("dashboardURL"),
            "Silence": first.text("silenceURL"),
            "All alerts": body.text("externalURL"),
        },
        # Annotations and values change with each reminder, and a resolved member is listed once.
        news=(status, *sorted(map(_episode, firing))),
    )


def _title(labels: dict[str, str], summary: str) -> str:
    name = labels.get("alertname", "")
    rule = labels.get("rulename", "") if name in _QUERY_FAILURES else ""
    return ": ".join(filter(None, (name, rule, summary)))


def _differences(members: list[dict[str, str]], common: dict[str, str]) -> str:
    own = (
        " ".join(value for name, value in member.items() if name not in common)
        for member in members[:_MEMBERS_NAMED]
    )
    return ", ".join(filter(None, own))


def _episode(member: Document) -> str:
    return f"{member.text('startsAt')} {sorted(member.table('labels').items())}"


SENDER = Sender(
    title="Prometheus Alertmanager",
    verify=verifying.bearer,
    read=read,
    steps=(
        "Add the receiver below to `alertmanager.yml`.",
        "Route alerts to it with `group_by: [alertname, namespace]`. Each group is one alert.",
        "Reload Alertmanager.",
    ),
    snippet="""\
- name: summons
  webhook_configs:
    - url: <URL>
      send_resolved: true
      http_config:
        authorization:
          credentials: <secret>""",
)
