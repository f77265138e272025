"""Grafana Alerting, whose body is Alertmanager's with more fields."""

from datetime import datetime

from summons_core.resources import Response
from summons_hooks import verifying
from summons_hooks.request import Request
from summons_hooks.senders import alertmanager
from summons_hooks.senders.sender import Sender


def verify(request: Request, response: Response, now: datetime) -> None:
    header = response.verify.header or "X-Grafana-Alerting-Signature"
    if request.header("authorization") and not request.header(header):
        verifying.bearer(request, response, now)  # older versions cannot sign
    else:
        verifying.signed_body(request, response, now, header=header)


SENDER = Sender(
    title="Grafana",
    verify=verify,
    read=alertmanager.read,
    options=("verify.header", "verify.timestamp_header"),
    steps=(
        "Under Alerting → Contact points, add a Webhook with the URL `<URL>`.",
        "Enter `<secret>` as the HMAC secret or, in a version without one, as a bearer token.",
        "Leave the timestamp header, Max alerts and the custom payload empty, "
        "and keep resolved messages on.",
        "Select the contact point in an alert rule or a notification policy.",
    ),
)
