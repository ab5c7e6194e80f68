"""Accounts, projects, model connections, jobs and the audit trail: what every other app builds on."""
