from flopwatch.dashboard import data
from flopwatch.dashboard.launch import RESULTS_VARIABLE
from tests.history.nights import Nights, head


def test_visits_share_a_scope_until_a_record_or_a_decision_arrives(tmp_path, monkeypatch):
    monkeypatch.setenv(RESULTS_VARIABLE, str(tmp_path))
    nights = Nights(tmp_path)
    nights.run((head(0), {}))
    first = data.current_scope()
    assert data.current_scope() is first
    nights.run((head(1), {"cost": 2}))
    slower = data.current_scope()
    assert [change.state for change in slower.report.changes] == ["open"]
    nights.accept()
    accepted = data.current_scope()
    assert [change.state for change in accepted.report.changes] == ["accepted"]
    assert accepted.history is slower.history
