"""A Telegram group with one person of each rank, and agents in several folders."""

from tests.standins.telegram import MEMBER, STRANGER
from tests.test_ladder import grant

ADMIN = {"id": 103, "is_bot": False, "first_name": "Admin"}  # of main, and not in `allow`
OPERATOR = {"id": 104, "is_bot": False, "first_name": "Operator"}  # not in `allow` either
PEOPLE = {"stranger": STRANGER, "member": MEMBER, "admin": ADMIN, "operator": OPERATOR}

FOLDERS = ("main", "main/research", "main/research/deep", "team/ada", "vault")


def principal(person):
    return f"telegram:user/{person['id']}"


class Crew:
    def __init__(self, telegram, summons):
        self.telegram = telegram
        self.summons = summons
        self.group = telegram.group()
        self._sent = 0

    def toml(self, more="", *, room="", groups=()):
        return (
            self.telegram.toml(self.group, *groups, allow="user:101")
            + f'agents = ["main", "team/ada"]\n{room}\n'
            + "".join(f'[agents."{name}"]\npersona = "Persona of {name}."\n' for name in FOLDERS)
            + grant(principal(ADMIN), "admin", "main/**")
            + grant(principal(OPERATOR), "admin")
            + more
        )

    async def start(self, more="", **options):
        await self.summons.start(self.toml(more, **options))

    async def send(self, text, *, chat=None, **options):
        """The message's fate, as soon as it has one."""
        (chat or self.group).say(text, **options)
        self._sent += 1
        return (await self.summons.fates(self._sent))[-1]

    async def say(self, text, **options):
        """All that is posted because of the message, a post to a line."""
        before = len(self.telegram.posts)
        await self.send(text, **options)
        await self.summons.settle()
        return "\n".join(post.text for post in self.telegram.posts[before:])

    async def audit(self):
        """What people did, without what the file did."""
        return await self.summons.sql(
            "SELECT actor, action, subject, refused FROM audit WHERE actor <> 'file' ORDER BY id"
        )
