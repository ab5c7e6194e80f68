"""Error taxonomies: mining, editing, classifying and measuring. Their tables are in `judging.models`."""
