"""Signs requests as each sender does, sharing no code with what verifies them."""

import hmac
from base64 import b64decode, b64encode

SECRET = "whsec_" + b64encode(b"a signing key for tests").decode()


def mac(message, key=SECRET):
    return hmac.digest(key.encode() if isinstance(key, str) else key, message, "sha256")


def proof(source, body, now, *, secret=SECRET, id="delivery-1"):
    """The headers with which `source` proves that it sent `body`."""
    time = int(now.timestamp())
    plain = mac(body, secret).hex()
    match source:
        case "grafana":
            return {"X-Grafana-Alerting-Signature": plain}
        case "pagerduty":
            return {"X-PagerDuty-Signature": f"v1={plain}"}
        case "sentry":
            return {"Sentry-Hook-Signature": plain}
        case "github":
            return {"X-Hub-Signature-256": f"sha256={plain}"}
        case "stripe":
            return {"Stripe-Signature": f"t={time},v1={mac(b'%d.' % time + body, secret).hex()}"}
        case "incident-io":
            signed = mac(f"{id}.{time}.".encode() + body, b64decode(secret.removeprefix("whsec_")))
            return {
                "webhook-id": id,
                "webhook-timestamp": str(time),
                "webhook-signature": f"v1,{b64encode(signed).decode()}",
            }
    return {"Authorization": f"Bearer {secret}"}
