"""The dashboard. Start it with `flopwatch dashboard`, or with `streamlit run dashboard/app.py`."""

# Streamlit runs this file as a script, so it cannot import relatively.
from flopwatch.dashboard.shell import show

show()
