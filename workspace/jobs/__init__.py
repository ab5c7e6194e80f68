"""The job system: the registry of job kinds, the queue and the workers."""
