"""Text, HTML and links for pages."""
