"""Which file stands for each of the dashboard's addresses. A page is written once something links to it."""

from collections import Counter, deque
from collections.abc import Collection, Iterator

from ...core.files import digest
from ..pages import PAGES
from ..views.links import history_link, link, split_link

# Of each kind of page but History, which has one for every series. A link past that is left as text.
MAX_VARIANTS = 100


def page_of(series: str) -> str:
    return digest(series.encode(errors="replace"))[:16]


class Places:
    def __init__(self, series: Collection[str], urgent: Collection[str]) -> None:
        """The pages of the urgent series are written first, so that their links are not among those left as text."""
        self._variants = Counter[str]()
        self._files = {page: "index.html" if page == "overview" else f"{page}.html" for page in PAGES}
        self._files |= {history_link(name): f"series/{page_of(name)}.html" for name in series}
        first = set(map(history_link, urgent))
        self._waiting = deque(sorted(self._files, key=lambda address: address not in first))

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Each address with its file, and then those that were linked to meanwhile."""
        while self._waiting:
            address = self._waiting.popleft()
            yield address, self._files[address]

    def file_of(self, address: str) -> str:
        """Empty if the site has no such page."""
        page, query = split_link(address)
        if page == "history":
            return self._files.get(link(page, {"series": query.get("series")}), "")
        address = link(page, dict(sorted(query.items())))
        if address not in self._files and self._variants[page] < MAX_VARIANTS:
            self._variants[page] += 1
            self._files[address] = f"pages/{page}-{page_of(address)}.html"
            self._waiting.append(address)
        return self._files.get(address, "")
