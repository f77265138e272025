"""Stripe: disputes, failed payments and payouts, and fraud warnings."""

from datetime import datetime

from summons_core.resources import Response
from summons_hooks import verifying
from summons_hooks.document import Document
from summons_hooks.request import Request
from summons_hooks.senders.sender import Alert, Sender, statuses

_HEADER = "Stripe-Signature"
_STATUSES = statuses(
    firing="charge.dispute.created, invoice.payment_failed, payment_intent.payment_failed, "
    "payout.failed, radar.early_fraud_warning.created",
    resolved="charge.dispute.closed, invoice.paid, invoice.voided, invoice.marked_uncollectible, "
    "payment_intent.succeeded, payment_intent.canceled",
    update="invoice.updated, payout.updated, radar.early_fraud_warning.updated",
)


def verify(request: Request, response: Response, now: datetime) -> None:
    parts = [part.strip() for part in request.header(_HEADER).split(",")]
    timestamp = next((part.removeprefix("t=") for part in parts if part.startswith("t=")), "")
    mac = verifying.signature(verifying.secret_of(response), request, f"{timestamp}.")
    verifying.require_among(f"v1={mac.hex()}", parts, _HEADER)
    verifying.require_recent(timestamp, now)


def read(body: Document, _: Request, __: Response) -> Alert:
    event, subject = body.text("type"), body.at("data", "object")
    status = _STATUSES.get(event, "update" if event.startswith("charge.dispute.") else "ignore")
    amount = subject.text("amount") or subject.text("amount_due")
    return Alert(
        status="ignore" if body.text("object") == "v2.core.event" else status,
        event=event,
        key=subject.text("id"),
        title=f"{event} {subject.text('id')}",
        delivery_id=body.text("id"),
        summary=subject.text("failure_message") or subject.text("last_payment_error", "message"),
        labels={
            "livemode": body.text("livemode"),
            "currency": subject.text("currency"),
            "state": subject.text("status"),
            "reason": subject.text("reason")
            or subject.text("failure_code")
            or subject.text("fraud_type"),
        },
        fields={"amount, in the smallest unit": amount, "customer": subject.text("customer")},
    )


SENDER = Sender(
    title="Stripe",
    verify=verify,
    read=read,
    omits=("hosted_invoice_url", "invoice_pdf", "receipt_url"),  # they open without a login
    steps=(
        "Under Workbench → Webhooks, add a destination with the URL `<URL>`.",
        "Choose the events, and snapshot payloads.",
        "Set the response's `secret` to the signing secret, `whsec_` included. "
        "A sandbox has a secret of its own.",
    ),
)
