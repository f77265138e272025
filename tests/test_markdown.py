import random
import re

import pytest
from markdown_it import MarkdownIt

from summons_adapter.markdown.inline import Span, spans, unformatted
from summons_adapter.markdown.prose import outside_code, prose
from summons_adapter.markdown.splitting import Splitter, utf16_length

reader = MarkdownIt("commonmark", {"html": False}).enable("table")
WORD = re.compile(r"[wc]\d+x")


def split(markdown, limit=2000, **options):
    return Splitter(limit, **options).split(markdown, "ada")


def code_in(markdown):
    return [t.content for t in reader.parse(markdown) if t.type in ("fence", "code_block")]


class Author:
    """Writes Markdown in which every word is unique: w1x in prose, c2x in code blocks."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0

    def line(self, letter="w"):
        noise = ["😀", "é", "<b>", "&&", "-", "#", ">", "1.", "~~~", "a```b" * (letter == "c")]
        words = []
        for _ in range(self.random.choice([1, 3, 8, 30, 200])):
            self.count += 1
            word = f"{letter}{self.count}x"
            words.append(self.random.choice(["{}"] * 6 + ["**{}**", "`{}`"]).format(word))
            if self.random.random() < 0.2:
                words.append(self.random.choice(noise))
        return " ".join([*words, "end"])

    def block(self, depth):
        some = range(self.random.choice([1, 2, 5, 12]))
        match self.random.randrange(8 if depth < 3 else 5):
            case 0 | 1:
                return [self.line() for _ in some]
            case 2:
                fence = self.random.choice(["```", "~~~", "`````"])
                indents = ["", "", "    ", "\t"]
                lines = [self.random.choice(indents) + self.line("c") for _ in some]
                return [fence + "py", *lines, fence]
            case 3:
                return ["| a | b |", "|---|--:|", *(f"| {self.line()} | 1 |" for _ in some)]
            case 4:
                return [f"## {self.line()}"]
            case 5:
                return [f"> {line}" for line in self.blocks(depth + 1)]
        marker = self.random.choice(["- ", "10. "])
        first, *rest = self.blocks(depth + 1)
        return [marker + first, *(" " * len(marker) + line for line in rest)]

    def blocks(self, depth=0):
        count = self.random.randint(1, 3)
        return [line for _ in range(count) for line in ["", *self.block(depth)]][1:]


@pytest.mark.parametrize("seed", range(60))
def test_pieces_fit_and_lose_nothing(seed):
    author = Author(seed)
    markdown = "\n".join(author.blocks())
    limit, tables = author.random.choice([400, 2000, 4096]), seed % 3 > 0
    measure = author.random.choice([len, utf16_length])

    pieces = split(markdown, limit, measure=measure, tables=tables)

    assert all(measure(piece) <= limit and piece.startswith("**ada:**") for piece in pieces)
    shown = "".join(reader.render(piece) for piece in pieces)
    assert WORD.findall(shown) == WORD.findall(markdown)
    code = "".join(block for piece in pieces for block in code_in(piece))
    assert re.findall(r"c\d+x", code) == re.findall(r"c\d+x", markdown)
    if tables:
        assert re.sub(r"\s", "", code) == re.sub(r"\s", "", "".join(code_in(markdown)))


@pytest.mark.parametrize("seed", range(30))
def test_an_answer_that_fits_renders_as_it_was_written(seed):
    markdown = "\n".join(Author(seed).blocks())
    (piece,) = Splitter(10**7).split(markdown, "")
    assert reader.render(piece) == reader.render(markdown + "\n")


@pytest.mark.parametrize("seed", range(200))
def test_any_jumble_is_split_within_the_limit(seed):
    chance = random.Random(seed)
    bits = ["`", "```", "~~~", "> ", "- ", "123456789. ", "\n", "\n\n", "|", "-|-", " ", "\t", "\r"]
    bits += ["#", "\\", "😀", "é", "[", "](", "*", "="]
    text = "".join(chance.choice(bits) * chance.choice([1, 1, 1, 2, 30]) for _ in range(150))

    pieces = split(text, 320, tables=seed % 2 == 0)

    assert all(utf16_length(piece) <= 320 for piece in pieces)
    assert "".join(pieces).count("é") >= text.count("é")
    assert outside_code(text, lambda stretch: stretch) == text


@pytest.mark.parametrize(
    "text",
    [
        "word " * 40_000,
        "x" * 200_000,
        "- a\n" * 5000,
        "```\n" + "`" * 200_000 + "x",
        "a|b\n" * 5000,
    ],
    ids=["words", "one word", "items", "backticks", "rows"],
)
def test_work_grows_in_step_with_the_text(text):
    measured = []
    split(text, measure=lambda part: measured.append(len(part)) or len(part))
    assert sum(measured) < 20 * len(text)


def test_the_signature_leads_and_spoils_no_block():
    assert split("Hello\nthere") == ["**ada:** Hello\nthere"]
    assert split("*Hello*") == ["**ada:** *Hello*"]
    for block in ("```py\nx\n```", "| a |\n|---|\n| 1 |", "2. two", "# Title", "> quoted", "42."):
        assert split(block) == [f"**ada:**\n\n{block}"]
    assert Splitter(2000).split("Hello", "") == ["Hello"]
    assert split(" \n") == []


def test_a_block_that_fits_a_message_is_kept_whole():
    code = "```py\n" + "x = 1\n" * 50 + "```"
    assert split(f"{'word ' * 40}\n\n{code}", 400)[1] == f"**ada:**\n\n{code}"


def test_a_fence_is_opened_again_inside_its_list_and_quote():
    first, second = split("> 1. ```py\n" + ">    x = 1\n" * 50 + ">    ```", 400)
    assert first.endswith("\n>    x = 1\n>    ```")
    assert second.startswith("**ada:**\n\n> 1. ```py\n>    x = 1\n")


def test_a_table_repeats_its_header():
    table = "| n | square |\n|---|---|\n" + "".join(f"| {n} | {n * n} |\n" for n in range(99))
    for tables, header in ((True, "| n | square |\n|---|---|"), (False, "```\nn   square\n--  -")):
        pieces = split(table, 400, tables=tables)
        assert len(pieces) > 1
        assert all(piece.startswith(f"**ada:**\n\n{header}") for piece in pieces)


def test_a_table_becomes_aligned_text_with_every_cell():
    table = (
        "| Item | Qty |\n|---|--:|\n| **茶** | 7 |\n| [a\\|b](http://c.d) | 1000 | extra |\nAfter"
    )
    assert split(table, tables=False)[0].splitlines()[2:] == [
        "```",
        "Item               Qty",
        "----------------  ----  -----",
        "茶                   7",
        "a|b (http://c.d)  1000  extra",
        "```",
        "",
        "After",
    ]


def test_a_cut_avoids_links_and_code_spans():
    pieces = split("see [the long label](https://example.com) and `a b c d e` " * 40, 400)
    assert sum(reader.render(piece).count("</a>") for piece in pieces) == 40
    assert sum(reader.render(piece).count("<code>a b c d e<") for piece in pieces) == 40


def test_only_a_piece_that_breaks_another_limit_is_cut_smaller():
    text = "plain " * 320 + "\n\n" + "`a` " * 400
    pieces = split(text, fits=lambda piece: piece.count("`a`") <= 150)
    assert pieces[0].count("plain") == 320
    assert max(piece.count("`a`") for piece in pieces) <= 150
    assert "".join(pieces).count("`a`") == 400


def test_deep_nesting_and_link_definitions_are_kept():
    assert "bottom" in split("> " * 200 + "bottom")[0]
    assert "https://example.com" in split("[1]: https://example.com")[0]


@pytest.mark.parametrize(
    ("markdown", "changed"),
    [
        ("a `b` c", "A `b` C"),
        ("a ``b ` c`` d", "A ``b ` c`` D"),
        ("a `b", "A `B"),
        (r"a \`b` c", r"A \`B` C"),
        (r"`a\` b", r"`a\` B"),
        ("a `b\n\nc` d", "A `B\n\nC` D"),
        ("a\r\n```\r\nb\r\n```\r\nc", "A\r\n```\r\nb\r\n```\r\nC"),
        ("> ~~~\n> b\n\nc", "> ~~~\n> b\n\nC"),
        ("    a `b`", "    A `B`"),
        ("`a|b`\n-|-\n`c`|d", "`A|B`\n-|-\n`c`|D"),
    ],
)
def test_only_text_outside_code_is_changed(markdown, changed):
    assert outside_code(markdown, str.upper) == changed


def test_prose_does_not_join_across_code():
    assert prose("@`x`bot") == "@\nbot"


def test_spans_link_only_to_the_web():
    assert [span for span in spans("**a [b](https://c.d)**") if span.text] == [
        Span("a ", frozenset({"bold"})),
        Span("b", frozenset({"bold"}), "https://c.d"),
    ]
    others = "[a](tg://user?id=1) [b](!channel) <me@c.d> <i>x</i>\n![](x.png)"
    assert not any(span.url for span in spans(others))
    assert unformatted(others) == "a (tg://user?id=1) b (!channel) me@c.d <i>x</i>\n(x.png)"
