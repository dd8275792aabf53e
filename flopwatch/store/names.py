"""The name that a machine's series go by."""

import re

from msgspec.structs import replace

from ..core.schema import UNNAMED_CARDS, Machine
from .disk import safe_name
from .folder import Store

STAND_IN_SUFFIX = "-stand-in"


def machine_name(machine: Machine) -> str:
    """Keeps apart the GPU models of one runner, and a stand-in from all that is real."""
    name, card = machine.name, _words(series_card(machine))
    if not set(card) - {"amd", "instinct", "nvidia"} <= set(_words(name)):
        name = "-".join([name, *card])
    name = safe_name(name)
    return name + STAND_IN_SUFFIX if machine.stand_in and not name.endswith(STAND_IN_SUFFIX) else name


def series_card(machine: Machine) -> str:
    """What the card was called when its series began."""
    return (machine.gpu or "") if machine.former_gpu is None else machine.former_gpu


def is_same_card(one: Machine, other: Machine) -> bool:
    """A card that ROCm could not name is taken for the one that its host has of that target."""
    is_unnamed = one.gpu in UNNAMED_CARDS or other.gpu in UNNAMED_CARDS
    return one.gpu == other.gpu or (is_unnamed and (one.host, one.target) == (other.host, other.target))


def continued(machine: Machine, store: Store) -> Machine:
    """The machine under the name that it has in this store: a card whose name was mended keeps its series.

    So whatever refers to a series by name, such as a decision, an alert or a link, still does.
    """
    for age, known in enumerate(_earlier_cards(machine, store)):
        # An unnamed card that another has followed is gone.
        if known.gpu == machine.gpu or (age == 0 and is_same_card(known, machine)):
            former = series_card(known)
            return replace(machine, name=known.name, former_gpu=former) if former in UNNAMED_CARDS else machine
    return machine


def _earlier_cards(machine: Machine, store: Store) -> list[Machine]:
    """The machines that differ from this one at most by their card's name, as last described. The newest is first."""
    folders: dict[str, Machine] = {}
    for path in reversed(store.record_files()) if machine.gpu else ():
        if path.parent.name not in folders and (record := store.read_or_warn(path)):
            folders[path.parent.name] = record.machine
    return [known for known in folders.values() if _place(known) == _place(machine)]


def _place(machine: Machine) -> tuple[object, ...]:
    return machine.host, machine.target, machine.processors, machine.stand_in


def _words(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", text.lower())
