"""The tables and Vega-Lite charts that the dashboard and the static site show."""
