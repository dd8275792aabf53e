"""One unattended night: follow Triton, measure, publish, bisect, and tell people. docs/nightly.md has the steps."""
