"""Holds the working tree against the commit where its branch left the base."""
