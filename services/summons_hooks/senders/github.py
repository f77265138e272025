"""GitHub: workflow runs, issues, pull requests and security alerts."""

from functools import partial

from summons_core import limits
from summons_core.resources import Response
from summons_hooks import verifying
from summons_hooks.document import Document, form_of, from_json
from summons_hooks.request import Request
from summons_hooks.senders.sender import Alert, Sender, statuses

_CONCLUSIONS = statuses(firing="failure, timed_out, startup_failure", resolved="success")
_ISSUE_ACTIONS = statuses(firing="opened, reopened", resolved="closed, deleted")
_SECURITY_ACTIONS = {
    "dependabot_alert": statuses(
        firing="created, reopened, reintroduced, auto_reopened",
        resolved="fixed, dismissed, auto_dismissed",
    ),
    "code_scanning_alert": statuses(
        firing="created, reopened, reopened_by_user", resolved="fixed, closed_by_user"
    ),
    "secret_scanning_alert": statuses(firing="created, reopened", resolved="resolved, revoked"),
}


def parse(request: Request) -> Document:
    form = form_of(request)
    return from_json(request.body if form is None else form.get("payload", "").encode())


def read(body: Document, request: Request, _: Response) -> Alert:
    kind, action = request.header("x-github-event"), body.text("action")
    event = f"{kind}.{action}" if kind and action else kind
    if event == "workflow_run.completed":
        alert = _workflow_run(event, body)
    elif kind in ("issues", "pull_request", "issue_comment"):
        alert = _issue(event, kind, body)
    elif kind in _SECURITY_ACTIONS:
        alert = _security_alert(event, kind, body)
    else:
        alert = Alert(status="ignore", event=event)
    alert.key = alert.key and f"{body.text('repository', 'id')}/{alert.key}"
    alert.labels = {"repository": body.text("repository", "full_name"), **alert.labels}
    alert.delivery_id = request.header("x-github-delivery")
    return alert


def _workflow_run(event: str, body: Document) -> Alert:
    """Not keyed by the run, since the fix arrives as another run."""
    run = body.at("workflow_run")
    workflow, head = run.text("workflow_id"), run.text("head_repository", "id")
    branch, conclusion = run.text("head_branch"), run.text("conclusion")
    name = body.text("workflow", "name") or run.text("name")
    # A fork's branch may have the default branch's name.
    default = (body.text("repository", "id"), body.text("repository", "default_branch"))
    return Alert(
        status=_CONCLUSIONS.get(conclusion, "ignore"),
        event=event,
        key=workflow and f"workflow/{workflow}/{head}/{branch}",
        title=name,
        summary=run.text("display_title"),
        labels={"workflow": name, "branch": branch, "conclusion": conclusion},
        fields={"commit": run.text("head_sha"), "by": run.text("actor", "login")},
        links={"Run": run.text("html_url")},
        wanted_by_default=(head, branch) == default,
    )


def _issue(event: str, kind: str, body: Document) -> Alert:
    issue = body.at("pull_request" if kind == "pull_request" else "issue")
    is_comment = kind == "issue_comment"
    said = body.at("comment") if is_comment else issue
    return Alert(
        status="update" if is_comment else _ISSUE_ACTIONS.get(body.text("action"), "update"),
        event=event,
        key=issue.text("number") and f"issue/{issue.text('number')}",
        title=issue.text("title"),
        summary=said.text("body"),
        labels={"author": issue.text("user", "login"), "branch": issue.text("base", "ref")},
        tags=[label.text("name") for label in issue.each("labels")],
        fields={
            "by": body.text("sender", "login"),
            "assigned to": ", ".join(user.text("login") for user in issue.each("assignees")),
            "commit": issue.text("head", "sha"),
        },
        links={"On GitHub": said.text("html_url")},
        wanted_by_default=False,
    )


def _security_alert(event: str, kind: str, body: Document) -> Alert:
    alert = body.at("alert")
    advisory, rule = alert.at("security_advisory"), alert.at("rule")
    severity = rule.text("security_severity_level") or rule.text("severity")
    return Alert(
        status=_SECURITY_ACTIONS[kind].get(body.text("action"), "update"),
        event=event,
        key=alert.text("number") and f"{kind}/{alert.text('number')}",
        title=advisory.text("summary") or rule.text("description") or alert.text("secret_type"),
        summary=alert.text("most_recent_instance", "message", "text"),
        labels={
            "severity": advisory.text("severity") or severity,
            "package": alert.text("dependency", "package", "name"),
        },
        fields={"file": alert.text("most_recent_instance", "location", "path")},
        links={"Alert": alert.text("html_url")},
    )


SENDER = Sender(
    title="GitHub",
    verify=partial(verifying.signed_body, header="X-Hub-Signature-256", prefix="sha256="),
    parse=parse,
    read=read,
    body_bytes=limits.HOOK_GITHUB_BODY_BYTES,
    omits=("s_url", "avatar_url", "node_id"),  # API addresses, which would crowd out the rest
    steps=(
        "Under the repository's Settings → Webhooks, add a webhook with the URL `<URL>`.",
        "Choose `application/json`, and enter `<secret>` as the secret.",
        "Choose the events: workflow runs, security alerts, and issues or pull requests if the "
        "response's `match` asks for them.",
    ),
)
