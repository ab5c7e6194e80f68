"""State changes of the workspace app. Pages, the API, commands and tasks all call these."""
