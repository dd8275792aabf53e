"""What an address asks of a page. The address is all the state that there is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ...core.text import short
from ..views.links import Query


@dataclass(frozen=True)
class Control:
    label: str
    # Of its part of the address.
    name: str
    options: Sequence[str]
    value: str
    show: Callable[[str], str]
    # The parts of the address that mean nothing once this one changes.
    resets: Sequence[str]
    is_exported: bool


@dataclass
class Visit:
    query: Query = field(default_factory=dict)
    # The static site has no controls, so one of its pages holds what the dashboard shows on request.
    is_static: bool = False
    controls: list[Control] = field(default_factory=list)
    # For each part of the address that could not be followed, what to tell the visitor.
    stale: dict[str, str] = field(default_factory=dict)

    def given(self, name: str) -> str | None:
        return next(iter(self.query.get(name, ())), None)

    def choose(
        self,
        label: str,
        name: str,
        options: Sequence[str],
        default: str | None = None,
        show: Callable[[str], str] = str,
        resets: Sequence[str] = (),
        is_exported: bool = False,
    ) -> str:
        """The option that the address names, or else the default, or else the first. The visitor gets a control.

        An address may give only the part of an option before its "@". The site has a page for each exported option.
        """
        given = self.given(name)
        named = given if given in options else next((o for o in options[::-1] if o.partition("@")[0] == given), None)
        value = named if named is not None else default if default in options else options[0]
        assert value is not None
        if given and named is None:
            self.stale[name] = (
                f"This link asks for {label.lower()} \N{LEFT DOUBLE QUOTATION MARK}{short(given)}"
                f"\N{RIGHT DOUBLE QUOTATION MARK}, which is not among these results. {show(value)} is shown instead."
            )
        self.controls.append(Control(label, name, options, value, show, resets, is_exported))
        return value
