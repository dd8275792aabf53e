# The tests, under the oldest Python and the oldest dependencies that pyproject.toml allows.
name: Floors
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  floors:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: make test-floors
