"""How each sender's events are read."""

from functools import partial
from urllib.parse import urlencode

import pytest

from summons_core.responses import FieldMap
from tests.hooks import payloads as p
from tests.hooks.reading import encoded, read

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def events(build, **by_status):
    """Each event, with its status and the firing that it belongs with."""
    first = build(by_status["firing"].split(",")[0])
    return [
        pytest.param(build(event), status, first, id=f"{first.source}-{event}")
        for status, names in by_status.items()
        for event in names.split(",")
    ]


def prefixed(build, prefix):
    return lambda event: build(prefix + event)


EVENTS = [
    *events(p.alertmanager, firing="firing", resolved="resolved"),
    *events(p.grafana, firing="firing", resolved="resolved"),
    *events(
        p.grafana_irm,
        firing="alert group created,unresolve,escalation",
        resolved="resolve",
        update="acknowledge,unacknowledge,silence,unsilence,personal notification",
        ignore="shift started",
    ),
    *events(
        p.pagerduty,
        firing="incident.triggered,incident.reopened",
        resolved="incident.resolved",
        update="incident.acknowledged,incident.escalated,incident.priority_updated",
        ignore="service.updated,pagey.ping",
    ),
    *events(p.opsgenie, firing="Create", resolved="Close,Delete", update="AddNote,Escalate,Reboot"),
    *events(
        partial(p.sentry, "issue"),
        firing="created,unresolved",
        resolved="resolved",
        update="assigned,ignored,archived",
    ),
    *events(partial(p.sentry, "metric_alert"), firing="critical,warning,open", resolved="resolved"),
    *events(
        prefixed(p.incident_io, "public_incident."),
        firing="incident_created_v2",
        update="incident_updated_v2",
        ignore="action_created_v1,follow_up_created_v1",
    ),
    *events(
        prefixed(p.incident_io, "public_alert."),
        firing="alert_created_v1",
        resolved="alert_resolved_v1",
    ),
    *events(prefixed(p.incident_io, "public_escalation."), firing="escalation_created_v1"),
    *events(
        lambda change: p.incident_change(*change.split(">")),
        firing="closed>live,declined>triage",
        resolved="live>learning,live>closed,triage>declined,triage>merged,live>canceled",
        update="triage>live,live>paused,closed>paused",
    ),
    *events(
        p.datadog,
        firing="Triggered,Re-Triggered,Warn,No Data",
        resolved="Recovered,Recovered from Warn",
        update="Renotify,Re-Warn,Re-No Data",
        ignore="Muted,",
    ),
    *events(
        p.workflow_run,
        firing="failure,timed_out,startup_failure",
        resolved="success",
        ignore="cancelled,skipped",
    ),
    *(
        event
        for kind in ("issues", "pull_request")
        for event in events(
            partial(p.github_issue, kind),
            firing="opened,reopened",
            resolved="closed,deleted",
            update="labeled,edited",
        )
    ),
    *events(
        partial(p.github_alert, "dependabot_alert"),
        firing="created,reopened,reintroduced,auto_reopened",
        resolved="fixed,dismissed,auto_dismissed",
        update="assignees_changed",
    ),
    *events(
        partial(p.github_alert, "code_scanning_alert"),
        firing="created,reopened,reopened_by_user",
        resolved="fixed,closed_by_user",
        update="appeared_in_branch",
    ),
    *events(
        partial(p.github_alert, "secret_scanning_alert"),
        firing="created,reopened",
        resolved="resolved,revoked",
        update="validated",
    ),
    *events(
        p.stripe,
        firing="charge.dispute.created,invoice.payment_failed,payment_intent.payment_failed,"
        "payout.failed,radar.early_fraud_warning.created",
        resolved="charge.dispute.closed,invoice.paid,invoice.voided,invoice.marked_uncollectible,"
        "payment_intent.succeeded,payment_intent.canceled",
        update="charge.dispute.funds_withdrawn,invoice.updated,payout.updated,"
        "radar.early_fraud_warning.updated",
        ignore="payout.paid,invoice.upcoming",
    ),
    *events(p.custom, firing="firing,anything,", resolved="Resolved", update="update"),
    (p.sentry("event_alert", "triggered"), "firing", p.sentry()),
    (p.sentry("error", "created"), "firing", p.sentry()),
    (p.sentry("installation", "created"), "ignore", None),
    (p.sentry("comment", "created"), "ignore", None),
    (p.escalation_change("acked"), "update", p.incident_io()),
    *(
        (p.escalation_change(state), "resolved", p.incident_io())
        for state in ("resolved", "cancelled", "expired")
    ),
    (p.github_issue("issue_comment", "deleted"), "update", p.github_issue()),
    (p.workflow_run("success", id=101), "resolved", p.workflow_run()),
    (p.workflow_run(action="requested"), "ignore", None),
    (p.github("ping", ""), "ignore", None),
    (p.Sent("stripe", {"object": "v2.core.event", "type": "payout.failed"}), "ignore", None),
    (p.alertmanager("resolved", truncatedAlerts=2), "update", p.alertmanager()),
    (p.alertmanager("firing", p.member("resolved"), p.member()), "firing", p.alertmanager()),
]


@pytest.mark.parametrize(("sent", "status", "firing"), EVENTS)
def test_an_event_has_its_status_and_the_key_of_its_firing(sent, status, firing):
    reading = read(sent).reading
    assert reading.status == status
    if status != "ignore":
        assert reading.key == read(firing).reading.key
        assert "DiskFull" in reading.title


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (p.sentry(), p.sentry("metric_alert", "critical")),
        (p.workflow_run(), p.workflow_run(branch="next")),
        (p.workflow_run(), p.workflow_run(head=2)),
        (p.github_issue(), p.github_issue(repository=2)),
        (p.github_issue(), p.github_alert("dependabot_alert")),
        (p.github_alert("code_scanning_alert"), p.github_alert("dependabot_alert")),
        (p.datadog(cycle_key=""), p.datadog(cycle_key="", scope="host:db-2")),
        (p.custom(key="k" * 500 + "1"), p.custom(key="k" * 500 + "2")),
        (p.custom(key="a b"), p.custom(key="a\nb")),
        (p.Sent("custom", {"disk": 1}), p.Sent("custom", {"disk": 2})),
    ],
)
def test_different_alerts_have_different_keys(one, other):
    assert read(one).reading.key != read(other).reading.key


@pytest.mark.parametrize(
    ("sent", "title"),
    [
        (p.grafana(), "DiskFull"),
        (p.alertmanager(commonAnnotations={"summary": "db-1\nis full"}), "DiskFull: db-1 is full"),
        (p.alertmanager(commonLabels={}, groupLabels={"alertname": "Grouped"}), "Grouped"),
        (
            p.alertmanager(
                "firing",
                *(p.member("resolved"), p.member(alertname="Second")),
                commonLabels={},
                groupLabels={},
            ),
            "Second",
        ),
        (
            p.grafana(commonLabels={"alertname": "DatasourceError", "rulename": "Latency"}),
            "DatasourceError: Latency",
        ),
        (p.grafana_irm(title=None), "IG7"),
        (p.Sent("opsgenie", {"action": "Escalate", "alert": {"alertId": "a7"}}), "a7"),
        (p.incident_io("private_incident.incident_created_v2", {"id": "01J8"}), "01J8"),
        (p.stripe(), "charge.dispute.created obj_DiskFull"),
    ],
)
def test_titles(sent, title):
    reading = read(sent).reading
    assert reading.title == title
    assert reading.status != "ignore"


def test_pagerduty_finds_the_incident_behind_a_note_or_a_role():
    incident = {"incident": {"id": "Q7", "summary": None}}
    note = {"id": "N1", "type": "incident_note", "content": "Looking", **incident}
    role = {"type": "incident_role_assignment", "incident_role_assignments": [incident]}
    for data in (note, role):
        reading = read(p.pagerduty("incident.annotated", data)).reading
        assert (reading.status, reading.key, reading.title) == ("update", "Q7", "Q7")


def test_an_update_about_no_known_alert_is_ignored_since_a_400_would_disable_the_webhook():
    assert read(p.pagerduty("incident.novel", {"type": "novel"})).reading.status == "ignore"


@pytest.mark.parametrize("priority", ["P3", "3", 3])
def test_opsgenie_priorities_read_alike(priority):
    assert dict(read(p.opsgenie(priority=priority)).card.fields)["priority"] == "P3"


def test_datadog_can_be_keyed_by_monitor():
    assert read(p.datadog(), per_monitor=True).reading.key == "55"


def test_forms_read_like_json():
    datadog, github = p.datadog(), p.workflow_run()
    as_form = p.Sent("datadog", urlencode(datadog.body), FORM)
    assert read(as_form).reading == read(datadog).reading
    assert read(datadog._replace(headers=FORM)).reading == read(datadog).reading
    as_form = p.Sent("github", urlencode({"payload": encoded(github.body)}), github.headers | FORM)
    assert read(as_form).reading == read(github).reading


def test_a_custom_format_is_read_by_its_paths():
    fields = FieldMap(
        status="checks[0].up",
        title='meta."app.name"',
        key="checks.0.id",
        delivery_id="meta.delivery",
        resolved=("true",),
    )

    def check(up, delivery):
        meta = {"app.name": "Shop", "delivery": delivery}
        body = {"checks": [{"id": 7, "up": up}], "meta": meta, "team": "web"}
        return read(p.Sent("custom", body), fields=fields)

    down = check(False, 1)
    assert (down.reading.status, down.reading.title, down.reading.key) == ("firing", "Shop", "7")
    assert down.card.fields == (("team", "web"),)
    assert check(True, 2).reading.status == "resolved"
    assert check(False, 1).id == down.id != check(False, 2).id
    assert check(False, 2).news == down.news
