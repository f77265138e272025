import random

import pytest

from summons_telegram.formatting import as_written, formatted, splitter
from tests.standins.telegram import Posted, texts


def posts(markdown):
    """As Telegram would take and show them."""
    found = []
    for text, entities in map(formatted, splitter.split(markdown, "ada")):
        sent = [entity.model_dump(exclude_none=True) for entity in entities]
        assert texts.accept(text, sent) == sent
        found.append(Posted(1, 1, None, None, text, sent))
    return found


def test_blocks_keep_their_shape():
    (post,) = posts("# 😀 Plan\n\n3. *one*\n   - ~~two~~\n\n---\n\n> a\n> > b\n\n```py\nx = 1\n```")
    assert post.text == "ada:\n\n😀 Plan\n\n3. one\n   • two\n\n———\n\na\nb\n\nx = 1"
    assert post.marked("bold") == ["ada:", "😀 Plan"]
    assert post.marked("italic") + post.marked("strikethrough") == ["one", "two"]
    assert post.marked("blockquote") == ["a\nb"]
    assert post.entities[-1]["language"] == "py"


def test_text_that_looks_like_html_or_breaks_a_line_is_kept():
    written = "List<int> <br> <!-- note -->\n<div>a & b</div>\nsnake_case_name"
    assert posts(written)[0].text == f"ada: {written}"


def test_code_interrupts_a_style_and_stays_exact():
    (post,) = posts("**add `@types/node` now**")
    assert post.marked("bold") == ["ada:", "add ", " now"]
    assert post.marked("code") == ["@types/node"]


def test_only_addresses_that_telegram_takes_become_links():
    (post,) = posts(
        "[a](https://b.c) [run](http://localhost:8080/1) [me](mailto:me@b.c) [x](tg://y)"
    )
    assert post.links == ["https://b.c"]
    assert post.text == "ada: a run (http://localhost:8080/1) me (me@b.c) x (tg://y)"


def test_a_bare_address_with_an_at_sign_still_works():
    assert posts("https://example.com/@name")[0].text == "ada: https://example.com/%40name"


def test_no_formatting_is_lost_to_the_limit_on_entities():
    words = [f"w{number}" for number in range(500)]
    shown = posts(" ".join(f"`{word}`" for word in words))
    assert [word for post in shown for word in post.marked("code")] == words


@pytest.mark.parametrize("seed", range(60))
def test_telegram_takes_any_jumble_and_it_pings_nobody(seed):
    chance = random.Random(seed)
    bits = [
        "@",
        "@name",
        "&#64;",
        "**",
        "*",
        "~~",
        "`",
        "```\n",
        "\n",
        "\n\n",
        "> ",
        "- ",
        "# ",
        " ",
    ]
    bits += [
        "😀",
        "é",
        "[",
        "](https://a.b/@c)",
        "](tg://user?id=1)",
        "](ü:ü)",
        "|",
        "\n-|-\n",
        "\\",
    ]
    markdown = "".join(chance.choices(bits, k=chance.choice([20, 200, 3000])))

    assert not [ping for post in posts(markdown) for ping in post.pings]
    for piece in splitter.split(markdown, "ada"):
        text, _ = as_written(piece)
        texts.accept(text, [])
        assert not texts.pings(text, [])
