"""The configuration of responses and hooks, and the page that says how to connect them."""

from pathlib import Path

import pytest

from summons_cli import config as configs
from summons_core.errors import FixSetup
from summons_hooks.senders import SENDERS

ROOMS = """
[repos.shop]
url = "https://example.com/shop"
[rooms.group]
platform = "telegram"
token = "1:a"
allow = "everyone"
[rooms.team]
platform = "slack"
token = "xoxb-1"
app_token = "xapp-1"
allow = "everyone"
[chat_links.lobby]
token = "url-of-lobby"
[hooks.ci]
token = "url-of-ci"
"""
PAGER = 'source = "alertmanager"; secret = "s"'
CUSTOM = 'source = "custom"; secret = "s"'
GROUP = 'room = "group"; channel = -100'


def load(tmp_path, keys):
    file = tmp_path / "summons.toml"
    file.write_text(f"{ROOMS}[responses.pager]\n" + keys.replace("; ", "\n"))
    return configs.load(file, {})


@pytest.mark.parametrize(
    "keys",
    [
        f'{PAGER}; room = "team"; channel = "C0123"; target = "shop"; branch = "release/1"',
        f'{PAGER}; {GROUP}; conversation = "shared"',
        f"{PAGER}; {GROUP}; one_thread = true",
        f'{CUSTOM}; verify = {{ scheme = "hmac", header = "X-Sig" }}; fields.resolved = "ok"',
        'source = "grafana"; secret = "two words"; verify.timestamp_header = "X-Time"',
        'source = "incident-io"; secret = "whsec_YWJjZA"',
        'schedule = "0 9 * * MON-FRI"; timezone = "Europe/Berlin"',
    ],
)
def test_valid(tmp_path, keys):
    assert list(load(tmp_path, keys).responses) == ["pager"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("", "source or a schedule is required; choose from alertmanager,"),
        ('source = "pager-duty"', 'not a known source; did you mean "pagerduty"?'),
        ('source = "stripe"', "pager.secret is required"),
        ('source = "opsgenie"; secret = "a b"', "secret must be one word"),
        ('source = "incident-io"; secret = "whsec_!"', "whsec_ and then base64"),
        ('source = "incident-io"; secret = "whsec_"', "whsec_ and then base64"),
        (f'{PAGER}; match = "critical"', "match is not valid: term 1 is not key=pattern"),
        (f'{PAGER}; match = "a=b c=~d"', "match is not valid: term 2"),
        (f'{PAGER}; match = "a=b,c=d"', "put only spaces between terms"),
        (f"{PAGER}; match = 'a=\"b'", "is left open"),
        (f'{PAGER}; fields.key = "id"', "fields.key does not apply to the source alertmanager"),
        (f'{PAGER}; timezone = "Europe/Berlin"', "timezone does not apply"),
        (f'{CUSTOM}; fields.titel = "a"', 'did you mean "title"?'),
        (f'{CUSTOM}; fields.key = "a..b"', "but must be a path"),
        (f'{CUSTOM}; verify.scheme = "hmac"', "verify.header is required"),
        (f'{CUSTOM}; verify.header = "X-Sig"', 'verify.header needs scheme = "hmac"'),
        (f'{PAGER}; schedule = "0 9 * * *"', "source is for a webhook"),
        ('schedule = "@daily"', "must be five cron fields"),
        ('schedule = "* * * * * *"', "must be five cron fields"),
        ('schedule = "0 25 * * *"', "schedule is not valid: bad hour"),
        ('schedule = "0 9 */20 * 1#2"', "names a day that never comes"),
        ('schedule = "0 9 * * *"; timezone = "europe/berlin"', 'did you mean "Europe/Berlin"?'),
        ('schedule = "0 9 * * *"; timezone = "../x"', "is not a time zone"),
        (f'{PAGER}; room = "team"', "channel is required with a room"),
        (f'{PAGER}; channel = "C0123"', "room is required with a channel"),
        (f'{PAGER}; room = "teem"; channel = "C1"', 'did you mean "team"?'),
        (f'{PAGER}; room = "team"; channel = "#alerts"', "must be the id of a group or channel"),
        (
            f"{PAGER}; {GROUP}",
            '"per-alert" (the default), but a Telegram group has no threads; set',
        ),
        (f'{PAGER}; agent = "mane"', 'did you mean "main"?'),
        (f'{PAGER}; branch = "main"', "branch needs a target"),
        (f'{PAGER}; target = "shop"; branch = "--all"', "must be a branch's name"),
        (f'{PAGER}; token = "url-of-ci"', "pager.token is also that of hooks.ci"),
        (f'{PAGER}; token = "url-of-lobby"', "pager.token is also that of chat_links.lobby"),
        (f'{PAGER}; token = "short"', "at least 8 characters"),
        (f'{PAGER}; [hooks.other]; target = "shop"', "hooks.other.target needs private = true"),
    ],
)
def test_a_fault_is_one_line(tmp_path, keys, said):
    with pytest.raises(FixSetup) as raised:
        load(tmp_path, keys)
    assert said in str(raised.value)


def test_a_plain_run_is_said_to_post_nothing_in_its_room(tmp_path):
    for mode, warned in (("none", True), ("shared", False)):
        config = load(tmp_path, f'{PAGER}; {GROUP}; conversation = "{mode}"')
        assert ("responses.pager.room is unused" in str(configs.warnings(config))) == warned


@pytest.mark.parametrize("source", SENDERS)
def test_the_manual_has_each_senders_steps(source):
    page = (Path(__file__).parents[2] / "docs/senders.md").read_text()
    section = page.partition(f"\n## `{source}`\n")[2].partition("\n## ")[0]
    sender = SENDERS[source]
    assert "\n".join(f"{n}. {step}" for n, step in enumerate(sender.steps, 1)) in section
    assert sender.snippet in section
