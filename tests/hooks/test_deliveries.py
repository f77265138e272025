"""What the router is told: retries, repeats, filters, cards and the quoted payload."""

import copy
import random
import re
import tracemalloc

import msgspec
import pytest

from summons_core import limits
from summons_core.responses import Delivery
from summons_hooks.request import Refusal
from tests.hooks import payloads as p
from tests.hooks.reading import encoded, read
from tests.hooks.signing import SECRET

NAME_THEIR_DELIVERIES = ("pagerduty", "incident-io", "datadog", "github", "stripe")
each_sender = pytest.mark.parametrize("sent", p.FIRINGS, ids=lambda sent: sent.source)


def group(*members):
    return p.alertmanager("firing", *members)


@each_sender
def test_a_retry_has_the_same_id_or_else_the_same_body_digest(sent):
    first, retry = read(sent), read(sent)
    named = sent.source in NAME_THEIR_DELIVERIES
    assert (first.id == retry.id) == named
    assert first.body_digest == retry.body_digest
    assert bool(first.body_digest) != named


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (group(p.member()), group(p.member(note="93% used"))),
        (group(p.member(), p.member(host="b")), group(p.member(host="b"), p.member())),
        (group(p.member(), p.member("resolved", host="b")), group(p.member())),
        (p.datadog(), p.datadog("Renotify", id="9002", text="93% used")),
        (p.datadog("Warn"), p.datadog("Re-Warn")),
        (p.sentry(count="1"), p.sentry("error", "created", tags=[["server", "web-2"]])),
        (p.pagerduty(), p.pagerduty(id="E2")),
        (p.opsgenie(updatedAt=1), p.opsgenie(updatedAt=2)),
        (p.custom(sent_at=1, run={"retryCount": 1}), p.custom(sent_at=2, run={"retryCount": 2})),
    ],
)
def test_a_reminder_brings_nothing_new(before, after):
    assert read(before).news == read(after).news


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (group(p.member()), group(p.member(), p.member(host="b"))),
        (group(p.member()), group(p.member(started="2026-05-02T08:00:00Z"))),
        (p.alertmanager(), p.alertmanager("resolved")),
        (p.datadog("Warn"), p.datadog("Triggered")),
        (p.sentry(), p.sentry(action="unresolved")),
        (p.sentry("metric_alert", "warning"), p.sentry("metric_alert", "critical")),
        (p.pagerduty("incident.annotated"), p.pagerduty("incident.annotated", id="E2")),
        (p.opsgenie("AddNote", note="one"), p.opsgenie("AddNote", note="two")),
        (p.custom(account="a"), p.custom(account="b")),
    ],
)
def test_a_change_is_news(before, after):
    assert read(before).news != read(after).news


MIXED = group(p.member(severity="info", team="db"), p.member(severity="critical", team="web ops"))


@pytest.mark.parametrize(
    ("sent", "match", "passes"),
    [
        (MIXED, "severity=critical", True),
        (MIXED, "severity!=info alertname=Disk*", True),
        (MIXED, 'severity=critical team="web ops"', True),
        (MIXED, "severity=critical team=db", False),
        (MIXED, "severity=page|info", True),
        (MIXED, "region=*", False),
        (group(p.member("resolved", severity="critical"), p.member()), "severity=critical", False),
        (p.pagerduty(), "event=incident.triggered urgency=high", True),
        (p.opsgenie(), "tag=prod", True),
        (p.opsgenie(), "tag!=prod", False),
        (p.datadog(), "env=prod", True),
        (p.custom(event="deploy"), "event=deploy title=Disk*", True),
        (p.workflow_run(), "", True),
        (p.workflow_run("success"), "", True),
        (p.workflow_run(branch="next"), "", False),
        (p.workflow_run(head=2), "", False),
        (p.github_alert("dependabot_alert"), "", True),
        (p.github_issue(), "", False),
        (p.github_issue(), "event=issues tag=bug repository=example/*", True),
        (p.workflow_run(), "event=issues", False),
    ],
)
def test_match(sent, match, passes):
    assert read(sent, match=match).filtered != passes


def test_a_card_is_for_people():
    card = read(MIXED).card
    assert card.summary == "91% used"
    assert dict(card.fields) == {
        "firing": "2 of 2",
        "among them": "db-1 info db, db-1 critical web ops",
        "since": "2026-05-01T08:00:00Z",
        "alertname": "DiskFull",
    }
    assert card.links == (("Source", p.LINK),)


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("https://a.example/x?q=up (5m)>|1%25", "https://a.example/x?q=up%20%285m%29%3E%7C1%25"),
        ("javascript:alert(1)", None),
        ("https://user:password@a.example/", None),
        (f"https://a.example/{SECRET}", None),
        ("https://a.example/" + "x" * 3000, None),
    ],
)
def test_only_plain_web_links_reach_a_card(url, kept):
    assert dict(read(p.custom(url=url)).card.links).get("Link") == kept


@pytest.mark.parametrize(
    "sent",
    [
        p.stripe("payment_intent.payment_failed", client_secret="the-leaked-value"),
        p.stripe("invoice.payment_failed", hosted_invoice_url="https://a.example/the-leaked-value"),
        p.github_alert("secret_scanning_alert"),
        p.sentry(request={"headers": [["Authorization", "the-leaked-value"]]}),
        p.custom(labels={"X-Api-Key": "the-leaked-value"}, password="the-leaked-value"),
        p.custom(summary=f"sent with {SECRET}", key=SECRET, labels={"with": SECRET}),
    ],
)
def test_secrets_go_no_further(sent):
    delivery = read(sent)
    assert "DiskFull" in delivery.payload
    assert "the-leaked-value" not in repr(delivery)
    assert SECRET not in repr(delivery)


def test_a_large_group_makes_a_small_message():
    delivery = read(group(*(p.member(host=f"db-{number}") for number in range(3000))))
    assert "bytes is left out" in delivery.payload
    assert len(msgspec.json.encode(delivery)) < 2 * limits.ALERT_PAYLOAD_CHARACTERS


def test_reading_a_large_body_takes_a_few_times_its_size():
    filler = ["x" * 2000] * 2000
    sent = p.github_issue(first=f"🔥 {SECRET}", filler=filler, last=f"{SECRET} the end")
    body = encoded(sent.body)
    tracemalloc.start()
    try:
        payload = read(sent._replace(body=body)).payload
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 5 * len(body)
    assert "🔥 [secret]" in payload
    assert payload.endswith('[secret] the end"}')


def test_a_body_saved_with_a_byte_order_mark_reads_the_same():
    sent = p.custom()
    marked = sent._replace(body=b"\xef\xbb\xbf" + encoded(sent.body))
    assert read(marked).reading == read(sent).reading


def test_what_a_script_pasted_in_reads_as_it_was_meant():
    reading = read(p.custom(" Resolved\n", title="\x1b[1;31mFAILED\x1b[0m\a\tbackup")).reading
    assert (reading.status, reading.title) == ("resolved", "FAILED backup")


ODD = [None, True, -1, 1e300, 10**30, "", "\0\n ", "é" * 5000, [], [[]], {}, {"": {}}, [None, 1]]


def places(value):
    if isinstance(value, dict | list):
        for name in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, name
            yield from places(value[name])


def mangled(chance, body):
    root = [copy.deepcopy(body)]
    for _ in range(chance.randint(1, 3)):
        holder, name = chance.choice(list(places(root)))
        holder[name] = copy.deepcopy(chance.choice(ODD))
    data = bytearray(encoded(root[0]) or b" ")
    if chance.random() < 0.2:
        data[chance.randrange(len(data))] = chance.randrange(256)
    return bytes(data)


@pytest.mark.parametrize(
    "sent",
    [
        *p.FIRINGS,
        *(p.github_issue(), p.github_alert("code_scanning_alert")),
        *(p.sentry("metric_alert", "open"), p.incident_change("live", "closed")),
    ],
    ids=lambda sent: sent.source,
)
def test_a_mangled_body_is_read_within_bounds_or_refused(sent):
    chance, outcomes = random.Random(5), set()
    for _ in range(300):
        try:
            delivery = read(sent._replace(body=mangled(chance, sent.body)), match="a!=b tag!=c")
        except Refusal as refusal:
            outcomes.add(refusal.status)
            continue
        outcomes.add(202)
        reading = delivery.reading
        assert msgspec.json.decode(msgspec.json.encode(delivery), type=Delivery) == delivery
        assert reading.key or reading.status == "ignore"
        for line in (
            reading.title,
            reading.key,
            reading.event,
            *dict(delivery.card.fields).values(),
        ):
            assert re.fullmatch(r"[^\0\n]{0,200}", line)
    assert outcomes == {202, 400}
