"""The file format that site backups and project archives share."""
