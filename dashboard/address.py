"""The address is the state. A control asks for a new one, and the run that follows writes it, once."""

from collections.abc import Collection, Mapping, Sequence

import streamlit as st

from flopwatch.report.views.catalogue import FACETS
from flopwatch.report.views.links import link, split_link

FILTERS = (*FACETS, "since", "until")
_WANTED = "wanted address"


class Address:
    def __init__(self) -> None:
        wanted = st.session_state.pop(_WANTED, None)
        self.is_from_control = wanted is not None
        self.query: dict[str, list[str]] = _shown() if wanted is None else wanted

    def publish(self, stale: Collection[str]) -> None:
        """Each write is a step of the browser's history. What a control's change has outdated is dropped unsaid."""
        if self.is_from_control:
            st.query_params.from_dict({name: words for name, words in self.query.items() if name not in stale})

    def href(self, address: str) -> str:
        """With the filters, which every page shares."""
        if address.startswith("#") or not (
            filters := {name: self.query[name] for name in FILTERS if name in self.query}
        ):
            return address
        page, query = split_link(address)
        return link(page, filters | query)


def ask_for(changes: Mapping[str, Sequence[str]]) -> None:
    """For a control's callback. An empty value takes its part out of the address."""
    query = st.session_state.get(_WANTED, _shown()) | dict(changes)
    st.session_state[_WANTED] = {name: list(words) for name, words in query.items() if words}


def _shown() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params}
