"""Zulip's Markdown, in and out."""

import random

import pytest

from summons_core.text import plain
from summons_zulip import formatting, reading
from tests.standins.zulip.markup import render

SITE = "https://chat.example.com"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("@**Summons** /new", "/new"),
        ("so @**Summons|10** why?", "so why?"),
        ("@**Summons** @**research|12** look", "@research look"),
        ("@**Summons** #**billing**", "#billing"),
        ("ask @_**Member** or @*on-call*", "ask @Member or @on-call"),
        ("see #**shop>prices**", "see #shop>prices"),
        ("@**Summons** type `@**Summons**`", "type `@**Summons**`"),
    ],
)
def test_text_reaches_the_router_as_typed(written, read):
    assert reading.readable(reading.without_mention(written, 10, "Summons")) == read


def test_a_quotation_is_told_from_the_reply():
    quoted = (
        f"@_**Summons|10** [sagte]({SITE}/#narrow/near/7):\n````quote\n```\nls\n```\n````\nWhy?"
    )
    assert reading.split_reply(quoted) == (("7", 10, "Summons", "```\nls\n```"), "Why?")


def test_only_this_servers_uploads_are_images():
    path = "/user_uploads/2/ab/key_-1/"
    links = [
        f"{path}a.png",
        f"{SITE}{path}caf%C3%A9.JPG",
        f"{path}a.png",
        f"{path}notes.txt",
        f"https://example.org{path}b.png",
        f"{path}../../../../users/me.png",
        f"{path}..%2F..%2Fc.png",
        f"{path}d?e=.png",
    ]
    found = reading.images(" ".join(f"[x]({link})" for link in links), SITE)
    assert found == (f"{path}a.png", f"{path}caf%C3%A9.JPG")


@pytest.mark.parametrize(
    ("markdown", "posted"),
    [
        ("_so_ and __very__", "*so* and **very**"),
        ("snake_case_name, __init__.py and `_x_`", "snake_case_name, __init__.py and `_x_`"),
        ("![chart](https://example.com/c.png)", "[chart](https://example.com/c.png)"),
        ("1. Run:\n   ```sh\n   ls\n   ```\n2. Look", "1. Run:\n```sh\nls\n```\n2. Look"),
        ("```python\nx = '@**all** \\*'\n```", "```python\nx = '@**all** \\*'\n```"),
        ("/poll Lunch?", "\N{ZERO WIDTH SPACE}/poll Lunch?"),
    ],
)
def test_markdown_is_put_into_zulips_dialect(markdown, posted):
    assert formatting.split(markdown, "", 10_000) == [posted]


def test_escaped_text_shows_as_it_was():
    text = "a_b _c_ *d* `e` [f](g) <h> &amp; #i \\ j!"
    (piece,) = formatting.split(plain(text), "my_agent", 10_000)
    assert render(piece).text == f"my_agent: {text}"


def test_no_text_pings_or_passes_the_limit():
    atoms = ["@", "*", "**", "@**all**", "@*on-call*", "\\", "`", "```", "~~~", "spoiler", "_"]
    atoms += ["\n", "\n", "\n\n", "\r", " ", "    ", "> ", "- ", "|", "\x02", "![", "](", "x" * 90]
    chance = random.Random(3)
    for _ in range(1500):
        markdown = "".join(chance.choices(atoms, k=chance.randrange(1, 60)))
        for piece in formatting.split(markdown, chance.choice(["", "main"]), 1600):
            assert len(piece) <= 1600
            assert not render(piece).pings, markdown
        assert not render(formatting.file_label(markdown, "main") + "(/x)").pings
