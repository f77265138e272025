"""Datadog monitors, in the body that the connection steps define."""

from summons_core.resources import Response
from summons_hooks import verifying
from summons_hooks.document import Document, form_of, from_json
from summons_hooks.request import Request
from summons_hooks.senders.sender import Alert, Sender, statuses

_STATUSES = statuses(
    firing="Triggered, Re-Triggered, Warn, No Data", update="Renotify, Re-Warn, Re-No Data"
)


def parse(request: Request) -> Document:
    form = form_of(request)
    return from_json(request.body) if form is None else Document(form)


def read(body: Document, _: Request, response: Response) -> Alert:
    transition, monitor, scope = (
        body.text("transition"),
        body.text("monitor_id"),
        body.text("scope"),
    )
    recovered = transition.startswith("Recovered")
    own_key = body.text("cycle_key") or (monitor and f"{monitor}/{scope}")
    # A reminder has the news of the transition that it repeats.
    state = "Triggered" if transition == "Renotify" else transition.removeprefix("Re-")
    return Alert(
        status="resolved" if recovered else _STATUSES.get(transition, "ignore"),
        # Events other than monitors have no transition.
        event=transition or ("event" if body.text("id") else ""),
        key=monitor if response.per_monitor else own_key,
        title=body.text("title"),
        # Datadog does not promise that an id belongs to one notification alone.
        delivery_id=body.text("id") and f"{body.text('id')}/{own_key}/{transition}",
        summary=body.text("text"),
        labels={"monitor_id": monitor, "priority": body.text("priority"), **_scope_labels(scope)},
        links={"Event": body.text("link")},
        news=(state, body.text("priority")),
    )


def _scope_labels(scope: str) -> dict[str, str]:
    tags = (tag.strip().partition(":") for tag in scope.split(","))
    return {name: value for name, _, value in tags}


SENDER = Sender(
    title="Datadog",
    verify=verifying.bearer,
    parse=parse,
    read=read,
    options=("per_monitor",),
    steps=(
        "Under Integrations → Webhooks, add a webhook named `summons` with the URL `<URL>`.",
        'Set its custom headers to `{"Authorization": "Bearer <secret>"}`.',
        "Use the payload below.",
        "Put `@webhook-summons` in each monitor's message, outside any conditional block, "
        "so that recoveries are sent too.",
    ),
    snippet="""\
{"id": "$ID", "transition": "$ALERT_TRANSITION", "title": "$EVENT_TITLE",
 "cycle_key": "$ALERT_CYCLE_KEY", "monitor_id": "$ALERT_ID",
 "scope": "$ALERT_SCOPE", "priority": "$ALERT_PRIORITY",
 "link": "$LINK", "text": "$TEXT_ONLY_MSG", "date": "$DATE"}""",
)
