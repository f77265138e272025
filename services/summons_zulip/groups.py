"""Who is in a user group, asked live."""

from contextlib import suppress

from summons_core.errors import FixSetup
from summons_zulip import wire
from summons_zulip.api import Api, NotFound, Refused


class Groups:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._may_ask = True

    async def has(self, group: str, user: int) -> bool:
        if self._may_ask:
            with suppress(Refused, NotFound):
                path = f"user_groups/{group}/members/{user}"
                return (await self._api.call(wire.Membership, "GET", path)).is_user_group_member
        # Most versions refuse that call to a bot, yet list every group for a new event queue.
        listed = (await self._api.snapshot(wire.Groups, "realm_user_groups")).realm_user_groups
        groups = {str(each.id): each for each in listed}
        if group not in groups:
            raise FixSetup(f"Zulip has no user group with the id {group}; correct `allow`")
        self._may_ask = False
        waiting = [groups.pop(group)]
        for each in waiting:
            if user in each.members:
                return True
            waiting += [groups.pop(str(id)) for id in each.direct_subgroup_ids if str(id) in groups]
        return False
