"""The counts of what an import did."""

from collections import Counter
from typing import Literal

CountName = Literal["query", "rubric", "response", "verdict", "updated", "replaced", "kept", "skipped"]
"""These are also keys of the `cases.imported` audit entry.

`query`, `rubric`, `response` and `verdict` count added records. `updated` counts records that the file changed, and
`replaced` rubrics that it superseded. `kept` counts records where the site's value takes precedence over the file's.
`skipped` counts invalid rows.
"""
ImportCounts = Counter[CountName]
