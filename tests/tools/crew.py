"""The crew of the steering tests, whose agents also send messages and have calls held."""

import re

from tests.instance import until
from tests.steering import crew
from tests.test_ladder import grant


def hold(tool, scope="**"):
    return f'[[holds]]\ntool = "{tool}"\nscope = "{scope}"\n'


def may(tool, scope="**", *, agent="main", **options):
    return grant(f"agent:{agent}", f"tool:{tool}", scope, **options)


def id_of(text):
    return re.search(r"/approve (\w+)", text)[1]


class Crew(crew.Crew):
    async def send(self, text, *, chat=None, **options):
        """Agents' messages have fates too, so people's cannot be found by counting."""
        chat = chat or self.group
        id = str(chat.say(text, **options)["message_id"])
        sql = "SELECT trim(fate || ' ' || rule) FROM messages WHERE chat = $1 AND id = $2"
        return (await until(lambda: self.summons.sql(sql, chat.jid, id)))[0][0]

    def said(self, text):
        return [post for post in self.telegram.posts if text in post.text]

    @property
    def card(self):
        """The latest that still has its buttons."""
        return [post for post in self.telegram.posts if post.buttons][-1]
