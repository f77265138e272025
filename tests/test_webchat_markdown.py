"""The Markdown of our pages runs nothing and loads nothing."""

import random
from html.parser import HTMLParser

import pytest

from summons_pages.markdown import render

TAGS = "p br hr em strong s code pre blockquote ul ol li table thead tbody tr th td a".split()  # noqa: SIM905
PIECES = [
    *"[]()!<>*_`\"'\\| \n#",
    *("![", "](", "```", "\n\n", "> ", "1. ", "|:-:|\n", "[a]: ", "[a]", "&lt;", "&#58;", "x"),
    *("<img src=x onerror=y>", "<script>", "javascript:x", "data:image/png;", "https://a.test/"),
    *("[x](https://a.test)", "![x](https://a.test)", "[x](JavaScript:x)", "\na|b\n-:|-\n"),
]


class Audit(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in TAGS or tag in [f"h{level}" for level in range(1, 7)]
        assert dict(attributes).keys() <= {"href", "target", "rel", "class", "start"}
        if tag == "a":
            href = dict(attributes)["href"].lower()
            assert href == "" or href.startswith(("https://", "http://", "mailto:"))


def link(url, label):
    return f'<a href="{url}" target="_blank" rel="noreferrer">{label}</a>'


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("<b>x</b>", "&lt;b&gt;x&lt;/b&gt;"),
        ("[x](javascript:alert(1))", "[x](javascript:alert(1))"),
        ("[x](../../runs)", "[x](../../runs)"),
        ("![cat](https://a.test/?q=1)", link("https://a.test/?q=1", "Image: cat")),
        ("[![cat](https://a.test/c)](https://b.test)", link("https://b.test", "Image: cat")),
        ("(https://a.test/x_(y)).", f"({link('https://a.test/x_(y)', 'https://a.test/x_(y)')})."),
        ("See https://a.test.", f"See {link('https://a.test', 'https://a.test')}."),
        ("`https://a.test`", "<code>https://a.test</code>"),
        ("one\ntwo", "one<br>\ntwo"),
    ],
)
def test_inline(markdown, html):
    assert render(markdown) == f"<p>{html}</p>\n"


def test_a_column_is_aligned_by_class():
    assert '<td class="align-right">1</td>' in render("a|b\n-:|-\n1|2")


def test_no_input_makes_anything_but_inert_markup():
    chance = random.Random(1)
    for _ in range(2000):
        Audit().feed(render("".join(chance.choices(PIECES, k=chance.randint(1, 25)))))
