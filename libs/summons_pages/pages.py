"""One service's pages, from the `templates` and `static` folders of its package and of this one."""

import hashlib
import mimetypes
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from litestar import MediaType, Request, Response, Router, get
from litestar.exceptions import NotFoundException
from litestar.params import FromPath
from litestar.types import ControllerRouterHandler

from summons_pages.headers import security_headers
from summons_pages.markdown import render

AnyRequest = Request[Any, Any, Any]


class Pages:
    """Everything lies under `prefix`, which is all that a proxy needs to send to the service."""

    def __init__(self, package: str, prefix: str = "") -> None:
        packages = (package, "summons_pages")
        self._prefix = prefix
        self._templates = Environment(
            loader=ChoiceLoader([PackageLoader(name) for name in packages]),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters["markdown"] = render
        self._assets = {
            file.name: file.read_bytes()
            for name in packages
            for file in (files(name) / "static").iterdir()
        }
        content = b"".join(data for _, data in sorted(self._assets.items()))
        self._version = hashlib.blake2b(content, digest_size=6).hexdigest()

    def router(self, handlers: Sequence[ControllerRouterHandler]) -> Router:
        """The handlers and the static files, all with the security headers."""

        @get("/static/{version:str}/{name:str}")
        async def asset(version: FromPath[str], name: FromPath[str]) -> Response[bytes]:
            if name not in self._assets:
                raise NotFoundException
            # During an upgrade, a page from one replica asks another for its files.
            cache = "max-age=31536000, immutable" if version == self._version else "no-store"
            media_type, _ = mimetypes.guess_type(name)
            headers = {"Cache-Control": cache}
            return Response(self._assets[name], media_type=media_type, headers=headers)

        return Router(
            self._prefix, route_handlers=[asset, *handlers], middleware=[security_headers]
        )

    def page(
        self, request: AnyRequest, template: str, *, status: int = 200, **values: object
    ) -> Response[str]:
        # Relative, since a proxy may have put a path of its own before ours.
        depth = path_of(request).count("/") - self._prefix.count("/") - 1
        static = f"{'../' * depth}static/{self._version}"
        html = self._templates.get_template(template).render(values, static=static)
        return Response(html, media_type=MediaType.HTML, status_code=status)

    def notice(self, request: AnyRequest, status: int, title: str, text: str) -> Response[str]:
        """A page that says one thing. `text` is Markdown."""
        return self.page(request, "notice.html", status=status, title=title, text=text)


def path_of(request: AnyRequest) -> str:
    """As the browser sees it: Litestar's own path has lost its trailing slash."""
    return request.scope["raw_path"].decode("latin-1")
