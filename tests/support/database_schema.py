"""Prints the configured database's schema as JSON, without the generated names of indexes and constraints."""

import json

import django
from django.db import connection

THIRD_PARTY_TABLE_PREFIXES = ("sqlite_", "auth_")


def describe_table(cursor, table_name):
    columns = connection.introspection.get_table_description(cursor, table_name)
    constraints = connection.introspection.get_constraints(cursor, table_name).values()
    properties = ("columns", "primary_key", "unique", "foreign_key", "check", "index")
    return {
        "columns": {column.name: [column.type_code, column.display_size, column.null_ok] for column in columns},
        "constraints": sorted(json.dumps([constraint[name] for name in properties]) for constraint in constraints),
    }


if __name__ == "__main__":
    django.setup()
    table_names = [
        name for name in connection.introspection.table_names() if not name.startswith(THIRD_PARTY_TABLE_PREFIXES)
    ]
    with connection.cursor() as cursor:
        print(json.dumps({name: describe_table(cursor, name) for name in table_names}))
