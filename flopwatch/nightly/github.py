"""GitHub's REST API, with the paging and the rate limits that its documents describe."""

import os
import re
import time
from collections.abc import Iterator
from typing import Any

import requests

from ..core.errors import UserError, log, shorten

ATTEMPTS = 5
REQUEST_SECONDS = 30
# The primary limit is renewed every hour.
MAX_WAIT_SECONDS = 3700
SECONDARY_LIMIT_SECONDS = 60
REMEDIES = {
    401: "Set GITHUB_TOKEN to a valid token.",
    403: "Give the token the permission that this needs.",
    404: "Check the repository's name, and that the token may see it.",
    410: "Turn issues on in the repository's settings.",
}


class Unanswered(UserError):
    """A request may or may not have been carried out."""


class GitHub:
    def __init__(self, repository: str) -> None:
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", repository):
            raise UserError(f"The GitHub repository is named as owner/name, not {repository!r}.")
        if not (token := os.environ.get("GITHUB_TOKEN")):
            raise UserError(f"Writing to {repository} needs a token. Set GITHUB_TOKEN.")
        self.api = os.environ.get("GITHUB_API_URL", "https://api.github.com").rstrip("/")
        self.base = f"{self.api}/repos/{repository}"
        self.session = requests.Session()
        self.session.headers.update(
            {
                "Authorization": f"Bearer {token}",
                "Accept": "application/vnd.github+json",
                "X-GitHub-Api-Version": "2022-11-28",
            }
        )

    def send(self, method: str, path: str, **fields: Any) -> Any:
        return self._request(method, self.base + path, json=fields).json()

    def every(self, path: str, within: str | None = None, **query: Any) -> Iterator[Any]:
        """The items of all pages. `within` names the list, where a page is an object."""
        url, parameters = self.base + path, {"per_page": 100, **query}
        # The token must not follow a link to another server.
        while url.startswith(f"{self.api}/"):
            reply = self._request("GET", url, params=parameters)
            yield from reply.json()[within] if within else reply.json()
            url, parameters = reply.links.get("next", {}).get("url", ""), {}

    def _request(self, method: str, url: str, **content: Any) -> requests.Response:
        for attempt in range(ATTEMPTS):
            reply = None
            try:
                reply = self.session.request(method, url, timeout=REQUEST_SECONDS, **content)
                if reply.ok and "json" in reply.headers.get("content-type", ""):
                    return reply
                problem = f"{reply.status_code} {shorten(reply.text)}"
            except requests.RequestException as error:
                problem = type(error).__name__
            failure = f"GitHub did not take {method} {url.partition('?')[0]}: {problem}."
            if reply is not None and (wait := _limit_seconds(reply, attempt)) is not None:
                if wait > MAX_WAIT_SECONDS:
                    break
            elif reply is not None and reply.status_code < 500:
                raise UserError(f"{failure} {REMEDIES.get(reply.status_code, 'Check GITHUB_API_URL and the request.')}")
            elif method == "POST":
                break  # Sending it again could make a second copy.
            else:
                wait = 2**attempt
            log.info("%s Trying again in %.0f s.", failure, wait)
            time.sleep(wait)
        raise Unanswered(f"{failure} Run the command again later.")


def _limit_seconds(reply: requests.Response, attempt: int) -> float | None:
    if reply.status_code not in (403, 429):
        return None
    if (after := reply.headers.get("retry-after", "")).isdecimal():
        return int(after)
    if (
        reply.headers.get("x-ratelimit-remaining") == "0"
        and (reset := reply.headers.get("x-ratelimit-reset", "")).isdecimal()
    ):
        return max(int(reset) - time.time(), 0) + 1
    is_limit = reply.status_code == 429 or "rate limit" in reply.text.lower()
    return SECONDARY_LIMIT_SECONDS * 2**attempt if is_limit else None
