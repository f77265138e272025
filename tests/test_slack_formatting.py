"""Markdown on its way to Slack."""

import random
import re

import pytest

from summons_core.text import plain
from summons_slack.formatting import content, splitter
from summons_slack.mrkdwn import readable
from tests.standins.slack.posts import seen_as

FRAGMENTS = [
    *("<!channel>", "<@U0MEMBER01>", "&lt;!here&gt;", "[a](!channel)", "[<!here>](http://a/<!b>)"),
    *("**", "*", "_", "~~", "`", "```", "\n", "\n\n", "\n- ", "\n  1. ", "\n> ", "\n# ", "\n---\n"),
    *("\n| a | b |\n|---|---|\n", "https://a.example/b|c>", "&", "<", "日本語", "😀", " ", "[]()"),
]


def elements(markdown):
    return content(markdown)["blocks"][0]["elements"]


def test_lists_quotes_and_headings_are_native():
    markdown = "# Plan\n\n3. three\n4. four\n   - inner\n5. five\n\n> ~~old~~ `new`"
    kinds = [(e["type"], e.get("indent"), e.get("offset")) for e in elements(markdown)]
    assert kinds == [
        ("rich_text_section", None, None),
        ("rich_text_list", 0, 2),
        ("rich_text_list", 1, None),
        ("rich_text_list", 0, 4),
        ("rich_text_quote", None, None),
    ]
    notification = "*Plan*\n3. three\n4. four\n  • inner\n5. five\n&gt; ~old~ `new`"
    assert content(markdown)["text"] == notification


def test_bare_addresses_are_linked_outside_code():
    shown = seen_as(
        content("See https://a.example/x_(y), (https://b.example) `https://c.example`.")
    )
    assert shown["links"] == ["https://a.example/x_(y)", "https://b.example"]


def test_literal_text_stays_literal():
    text = "*a* _b_ ~c~ `d` <!here> &amp; <https://e|f>"
    shown = seen_as(content(plain(text)))
    assert (shown["text"], shown["bold"], shown["pings"]) == (text, [], [])


def test_code_may_hold_a_fence():
    assert seen_as(content("````\n```\na\n```\n````"))["code"] == ["```\na\n```"]


def test_an_address_reads_back_as_it_was_written():
    markdown = "[a & b](https://a.example/?c=1&d=2) < 3"
    assert readable(content(markdown)["text"], str) == markdown


@pytest.mark.parametrize("seed", range(30))
def test_any_answer_is_accepted_whole_and_pings_nobody(seed):
    chance = random.Random(seed)
    words = [f"word{number}x" for number in range(chance.choice([3, 40, 600]))]
    # A lone word after a fence would be the code's language.
    markdown = "".join(f"{''.join(chance.choices(FRAGMENTS, k=3))} a {word} " for word in words)

    shown = [seen_as(content(piece)) for piece in splitter.split(markdown, "main")]

    assert not any(part["pings"] for part in shown)
    assert all(part["text"].startswith("main:") for part in shown)
    assert set(re.findall(r"word\d+x", " ".join(part["text"] for part in shown))) == set(words)
