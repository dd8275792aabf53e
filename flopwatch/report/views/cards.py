"""Results go by the name of their card."""

from ...history import History
from ...targets import TARGETS


def card_name(history: History, target: str, runner: str = "") -> str:
    """Such as "H200". If the runner has no GPU of that target, it is the card that the target is built for."""
    if target not in TARGETS:
        return target
    known, machine = TARGETS[target], history.machines.get(runner)
    gpu = machine.gpu if machine and machine.gpu and machine.target == target else known.card
    return next((card.model for card in known.cards if card.model in gpu.upper()), gpu)
