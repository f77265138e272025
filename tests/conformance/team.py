"""A team on some platform, with Summons in its chat."""

import json

from summons_core.chat import Address
from summons_core.ids import new_id
from summons_core.messages import Post
from tests.instance import until


class Team:
    def __init__(self, driver, summons, chat):
        self.driver = driver
        self.summons = summons
        self.chat = chat  # private, and always served

    def toml(self, *chats, allow="everyone", pace=False, **room):
        channels = [chat.chat for chat in (self.chat, *chats)]
        return (
            f"[rooms.team]\n{self.driver.room(**room)}\nallow = {json.dumps(allow)}\n"
            f"channels = {json.dumps(channels)}\npace = {json.dumps(pace)}\n"
            f"quiet_minutes = [600, 600]\n"
        )

    async def start(self, *chats, **options):
        await self.summons.start(self.toml(*chats, **options))

    async def mention(self, text="hello", place=None, **options):
        return await self.driver.say(place or self.chat, f"{{bot}} {text}", **options)

    async def posted(self, text):
        return await self.driver.posts.first(lambda post: text in post.text)

    async def posted_in_time(self, text):
        """`posted`, for when Summons has to wait out a fault first."""
        return (await self.summons.hurry(lambda: self.posts(text)))[0]

    def posts(self, text):
        return [post for post in self.driver.posts if text in post.text]

    async def settle(self):
        """Wait until all that was said has been dealt with.

        A last message goes ahead of the wait, since not every platform has acknowledgements.
        """
        marker = await self.driver.say(self.chat, "(nothing more)")
        await until(lambda: self.summons.sql("SELECT FROM messages WHERE id = $1", marker.id))
        await until(self.driver.caught_up)
        await self.summons.settle()

    async def post(self, text, **fields):
        """Have Summons post in the conversation of its latest run, as any service may."""
        ((conversation, *address),) = await self.summons.sql(
            """SELECT c.id, platform, room, chat, thread FROM runs
               JOIN conversations c ON c.id = conversation ORDER BY started_at DESC LIMIT 1"""
        )
        usual = {"id": new_id(), "address": Address(*address), "conversation": conversation}
        post = Post(**usual | fields, kind="answer", agent="main", text=text)
        await self.summons.runtime.commit(None, send=[post])
        return post
