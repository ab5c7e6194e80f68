"""Request and response bodies. Where a field has another name on the wire, `source` maps it."""
