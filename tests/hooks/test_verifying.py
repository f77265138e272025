from base64 import b64encode
from datetime import timedelta

import pytest

from summons_core.responses import Verification
from summons_hooks.request import Refusal
from tests.hooks import payloads as p
from tests.hooks.reading import NOW, encoded, read
from tests.hooks.signing import SECRET, mac, proof

OTHER = "whsec_" + b64encode(b"another key").decode()
SIGNERS = ("grafana", "pagerduty", "sentry", "incident-io", "github", "stripe")


def passes(sent, signed, **keys):
    try:
        read(sent, signed=signed, **keys)
    except Refusal as refusal:
        assert refusal.status == 401
        return False
    return True


@pytest.mark.parametrize("sent", p.FIRINGS, ids=lambda sent: sent.source)
def test_only_the_secret_over_these_very_bytes_passes(sent):
    body = encoded(sent.body)
    right = proof(sent.source, body, NOW)
    assert passes(sent, right)
    assert not passes(sent, {})
    assert not passes(sent, proof(sent.source, body, NOW, secret=OTHER))
    for name, value in right.items():
        for wrong in ("", value[:-1], value + "0", "é" * len(value)):
            assert not passes(sent, right | {name: wrong})
    assert passes(sent._replace(body=body + b" "), right) == (sent.source not in SIGNERS)
    assert not passes(sent._replace(body=b"not JSON"), {})


@pytest.mark.parametrize("sent", [p.stripe(), p.incident_io()], ids=lambda sent: sent.source)
@pytest.mark.parametrize("seconds", [-301, -300, 300, 301])
def test_a_signed_time_must_be_within_five_minutes(sent, seconds):
    signed = proof(sent.source, encoded(sent.body), NOW + timedelta(seconds=seconds))
    assert passes(sent, signed) == (abs(seconds) <= 300)


@pytest.mark.parametrize(
    ("sent", "header", "others"),
    [
        (p.pagerduty(), "X-PagerDuty-Signature", "v1=00ff, {}"),
        (p.stripe(), "Stripe-Signature", "v0=00,v1=00ff,{}"),
        (p.incident_io(), "webhook-signature", "v1,AAAA v2,AAAA {}"),
    ],
)
def test_any_one_signature_will_do_during_a_rotation(sent, header, others):
    signed = proof(sent.source, encoded(sent.body), NOW)
    assert passes(sent, signed | {header: others.format(signed[header])})


def test_svix_names_and_standard_webhooks_from_a_custom_sender():
    signed = proof("incident-io", encoded(p.custom().body), NOW)
    svix = {name.replace("webhook", "svix"): value for name, value in signed.items()}
    verify = Verification(scheme="standard-webhooks")
    assert passes(p.custom(), svix, verify=verify)
    assert not passes(p.custom(), {"Authorization": f"Bearer {SECRET}"}, verify=verify)


@pytest.mark.parametrize("sent", [p.alertmanager(), p.grafana()], ids=lambda sent: sent.source)
def test_bearer_and_basic(sent):
    def basic(text):
        return {"Authorization": f"Basic {b64encode(text.encode()).decode()}"}

    assert passes(sent, {"Authorization": f"bearer {SECRET}"})
    assert passes(sent, basic(f"anyone:{SECRET}"))
    assert not passes(sent, basic(f"{SECRET}:"))
    assert not passes(sent, {"Authorization": "Basic é"})


@pytest.mark.parametrize(("age", "verdict"), [(0, True), (400, False)])
def test_grafana_with_headers_of_its_own(age, verdict):
    sent, time = p.grafana(), str(int(NOW.timestamp()) - age)
    verify = Verification(header="X-Sig", timestamp_header="X-Time")
    signed = {"X-Time": time, "X-Sig": mac(f"{time}:".encode() + encoded(sent.body)).hex()}
    assert passes(sent, signed, verify=verify) == verdict
    assert not passes(sent, {"X-Sig": mac(encoded(sent.body)).hex()}, verify=verify)


def test_a_custom_hmac():
    sent = p.custom()
    verify = Verification(scheme="hmac", header="X-Sig", prefix="s=", encoding="base64")
    signature = b64encode(mac(encoded(sent.body))).decode()
    assert passes(sent, {"X-Sig": f"s={signature}"}, verify=verify)
    assert not passes(sent, {"X-Sig": signature}, verify=verify)
