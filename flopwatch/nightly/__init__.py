"""One unattended night: follow Triton, measure, publish, bisect, and tell people. See docs/reference/nightly.md."""
