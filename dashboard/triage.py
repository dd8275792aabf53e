from flopwatch.history import History
from flopwatch.history.changes.decisions import Finding


def show_triage(history: History, finding: Finding) -> None:
    pass
