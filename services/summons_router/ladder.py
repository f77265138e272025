"""The order in which a message is decided. docs/architecture.md numbers the steps."""

from summons_core.rate import RateLimit
from summons_router import commands
from summons_router.case import Case, Decision, Refused
from summons_router.commands.about import say_ids
from summons_router.moves import end_private_sessions, make_sessions_private
from summons_router.pins import steer
from summons_router.requests import take_request
from summons_router.responses.steering import venue_in_thread
from summons_router.scene import Scene, set_scene
from summons_router.venues import venue_of


async def climb(case: Case, chatid_limit: RateLimit) -> Decision:
    message, situation = case.message, case.situation
    venue = await venue_in_thread(case, venue_of(case))
    typed = commands.read(message)
    is_chatid = typed and typed.command.name == "/chatid"
    if is_chatid and (venue is None or (message.direct and venue.room)):
        if not chatid_limit.take(message.key, case.now):
            raise Refused("chatid-rate")
        say_ids(case, served=venue is not None)
        return Decision("command", "/chatid")
    if venue is None:
        raise Refused("not-served")
    if venue.audience:
        case.assume_audience(venue.audience)

    scene = set_scene(case, venue)
    addressed = typed or _addresses_bot(case, scene)
    if message.audience or (addressed and (situation.sessions or situation.side_runs)):
        if await case.audience() == "public":
            end_private_sessions(situation, case.now, case.writes, case.outgoing)
            scene = set_scene(case, venue)
            addressed = typed or _addresses_bot(case, scene)
        elif not typed:  # a command gives no session anything to read, and /new may end them
            case.writes += make_sessions_private(situation)
    if not addressed:
        return _observe(case)
    if typed:
        return await commands.obey(case, scene, typed)
    try:
        return await steer(case, scene) or await take_request(case, scene)
    except Refused as refusal:
        if message.verb == "message" and not case.admitted:  # they never called on the bot
            return _observe(case, refusal.rule)
        raise


def _addresses_bot(case: Case, scene: Scene) -> bool:
    message, room, answer = case.message, scene.venue.room, scene.route.answer
    if message.address.platform == "hook":  # the one bot that is heard
        return True
    if message.sender.bot or answer == "none":
        return False
    if message.verb == "message":
        return answer == "all" or bool(scene.run and room and room.follow_ups)
    return message.verb in ("mention", "reaction")


def _observe(case: Case, rule: str = "") -> Decision:
    case.admitted = not case.message.direct
    return Decision("observed", rule)
