"""The pages for reviews, defects and agreement."""
