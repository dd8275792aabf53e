"""What people read: tables, charts, Markdown and the static site."""
