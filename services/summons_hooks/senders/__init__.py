"""The tools that can send to a response, by the name that `source` takes."""

from summons_hooks.senders import (
    alertmanager,
    custom,
    datadog,
    github,
    grafana,
    grafana_irm,
    incident_io,
    opsgenie,
    pagerduty,
    sentry,
    stripe,
)

SENDERS = {
    "alertmanager": alertmanager.SENDER,
    "grafana": grafana.SENDER,
    "grafana-irm": grafana_irm.SENDER,
    "pagerduty": pagerduty.SENDER,
    "opsgenie": opsgenie.SENDER,
    "sentry": sentry.SENDER,
    "incident-io": incident_io.SENDER,
    "datadog": datadog.SENDER,
    "github": github.SENDER,
    "stripe": stripe.SENDER,
    "custom": custom.SENDER,
}
