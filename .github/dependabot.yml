# GitHub retires the Node under old versions of its actions.
version: 2
updates:
  - package-ecosystem: github-actions
    directories: [/, /.github/actions/*]
    schedule:
      interval: monthly
    groups:
      actions:
        patterns: ["*"]
