"""Messages and page data for reviews, defects and agreement."""
