"""What people see of the bot's posts."""

import re

import msgspec
import pytest
from msgspec import structs

from summons_core.chat import File, Sender
from summons_core.messages import Button, Inbound, unopened_thread
from tests.instance import until
from tests.standins.model import Held
from tests.standins.pictures import png
from tests.standins.server import Record

TABLES = """\
**Prices** differ; see [the sheet](https://example.com/a?b=1&c=2), where a < b && c.
Mind <b>this</b> line.

| Region | Price |
|---|---|
| EU | 10 |
| Australia | 12 |

| Tax |
|---|
| VAT |

```sh
test 1 -lt 2 && echo "<ok>"
```"""


@pytest.fixture
async def conversation(team):
    await team.start()
    mention = await team.mention()
    await team.posted("Noted.")
    return mention.conversation


async def test_an_answer_is_in_native_formatting(team, model):
    await team.start()
    model.script(TABLES)
    await team.mention()

    answer = await team.posted("Prices")

    assert "Prices" in answer.bold
    assert answer.links == ["https://example.com/a?b=1&c=2"]
    assert "a < b && c.\nMind <b>this</b> line." in answer.text
    assert answer.code[-1] == 'test 1 -lt 2 && echo "<ok>"'
    assert answer.tables == 2 or answer.code[:2] == [
        "Region     Price\n---------  -----\nEU         10\nAustralia  12",
        "Tax\n---\nVAT",
    ]


async def test_a_long_answer_is_posted_whole_with_its_code_intact(team, driver, model):
    words = [f"word{number}😀" for number in range(driver.message_limit // 5)]
    lines = [f"    line{number} = {number}" for number in range(driver.message_limit // 8)]
    code = "\n".join(lines)
    await team.start()
    model.script(f"{' '.join(words)}\n\n```python\n{code}\n```\n\nThe end.")
    mention = await team.mention()

    await team.posted("The end.")

    parts = driver.posts[1:]
    assert all(part.text.startswith("main:") for part in parts)
    assert all(part.size <= driver.message_limit for part in parts)
    assert all(part.place == mention.conversation for part in parts)
    assert re.findall(r"word\d+😀", " ".join(part.text for part in parts)) == words
    assert "\n".join(block for part in parts for block in part.code) == code


async def test_neither_a_post_nor_its_edit_pings_anyone(team, driver, conversation):
    post = await team.post(f"Before {driver.pinging}")
    shown = await team.posted("Before")
    assert shown.pings == []

    await team.post(f"After {driver.pinging}", edits=post.id)
    await until(lambda: "After" in shown.text)
    assert shown.pings == []


async def test_a_long_turn_has_one_status_message_edited_in_place(team, driver, model):
    await team.start()
    model.script(slow := Held("Done."))
    await team.mention()
    await slow.reached()
    status = await team.posted_in_time("Thinking")

    slow.release()
    await team.posted("Done.")
    await team.settle()

    assert status.text.startswith("main: Worked for")
    assert len(driver.posts) == 3


async def test_images_and_files_go_to_the_conversation(team, driver, conversation):
    files = (File("chart.png", png()), File("naïve report.csv", b"a,b\n1,2\n"))
    await team.post("Here they are.", files=files)
    await team.settle()
    assert [file for post in driver.posts for file in post.files] == [file.data for file in files]
    assert all(post.place == conversation for post in driver.posts)


@pytest.mark.needs("buttons")
async def test_a_press_comes_back_as_its_command(team, driver, summons, conversation):
    buttons = (Button("Approve", "/approve 7"), Button("Reject", "/reject 7"))
    post = await team.post("May I?", buttons=buttons)
    shown = await team.posted("May I?")
    assert shown.buttons == ["Approve", "Reject"]
    await team.settle()

    heard = Record()

    async def hear(message):
        heard.append(msgspec.json.decode(message.data, type=Inbound))

    async with summons.runtime.bus.listen("summons.in.>", hear):
        await driver.press(shown, "Reject")
        press = await heard.first(lambda message: message.verb == "button")
    assert (press.text, press.sender.user) == ("/reject 7", driver.user("member"))
    assert press.address == post.address

    await team.post("Rejected.", edits=post.id)
    await until(lambda: "Rejected." in shown.text)
    assert shown.buttons == []


async def test_posts_follow_into_a_thread_that_one_of_them_opens(team, driver, conversation):
    address = (await team.post("In the old thread.")).address
    unopened = structs.replace(address, thread=unopened_thread("alert"))
    await team.post("Disk full.", id="alert", opens="Disk full", address=unopened, conversation="")
    await team.post("Looking.", address=unopened, conversation="")

    place = (await team.posted("Looking.")).place

    assert (await team.posted("Disk full.")).place.chat == place.chat == conversation.chat
    if "opens_threads" in driver.can:
        assert place.thread not in ("", conversation.thread)


async def test_a_private_post_goes_to_direct_messages(team, driver, conversation):
    direct = await driver.direct("member")
    member = Sender(f"{driver.platform}:user/{driver.user('member')}", "Member")
    await team.post("For your eyes.", only_for=member)
    assert (await team.posted("For your eyes.")).place.chat == direct.chat


async def test_pacing_holds_no_answer_behind_its_opening_line(team, driver, clock, monkeypatch):
    await team.start(pace=True)
    stopped = clock.now()
    monkeypatch.setattr(clock, "now", lambda: stopped)
    await team.mention()
    assert await team.posted("Noted.") is driver.posts[1]
