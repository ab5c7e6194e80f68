"""Charts, table rows and sentences for the training pages."""
